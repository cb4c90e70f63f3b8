package cell

import (
	"strings"
	"testing"
	"testing/fstest"

	"cordon/internal/trace"
)

func TestDiagnoseNamesTheFix(t *testing.T) {
	for _, c := range [][3]string{
		{"proc/sys/kernel/osrelease", "5.4.0-150-generic", "5.12"},
		{"proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces"},
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", `profile cordon "/opt/cordon"`},
		{"proc/self/status", "Name:\tx\nSeccomp:\t2\n", "seccomp="},
	} {
		problems := diagnose(fstest.MapFS{c[0]: {Data: []byte(c[1])}}, "/opt/cordon")
		if len(problems) != 1 || !strings.Contains(problems[0].Fix, c[2]) {
			t.Errorf("%s: %+v", c[0], problems)
		}
	}
	if problems := diagnose(fstest.MapFS{"proc/sys/kernel/osrelease": {Data: []byte("6.1.0")}}, ""); problems != nil {
		t.Errorf("a sound machine has %+v", problems)
	}
}

// However the kernel's output is cut into reads, each line is either delivered or counted as lost.
func FuzzEventLines(f *testing.F) {
	f.Add([]byte("{\"kind\":\"fork\",\"pid\":2,\"ppid\":1}\nnot json\n{\"kind\":\"exit\"}\n"), uint8(7))
	f.Fuzz(func(t *testing.T, data []byte, step uint8) {
		count := func(size int) (n int) {
			r := newEventReader(nil, &Cell{}, func(trace.Event) { n++ })
			for rest := data; len(rest) > 0; rest = rest[min(size, len(rest)):] {
				r.consume(rest[:min(size, len(rest))])
			}
			return n + r.lost
		}
		if whole, pieces := count(len(data)), count(int(step)+1); whole != pieces && len(data) < maxEventBytes {
			t.Errorf("%d lines when read whole, %d in pieces", whole, pieces)
		}
	})
}
