package cell

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

func checkKernel() []Check {
	program, _ := os.Executable()
	return diagnose(os.DirFS("/"), program)
}

// diagnose names each setting of the system under root that keeps cells from starting.
func diagnose(root fs.FS, program string) (problems []Check) {
	read := func(path string) string {
		data, _ := fs.ReadFile(root, path)
		return strings.TrimSpace(string(data))
	}
	var major, minor int
	release := read("proc/sys/kernel/osrelease")
	if n, _ := fmt.Sscanf(release, "%d.%d", &major, &minor); n == 2 && major*1000+minor < 5012 {
		problems = append(problems, Check{Name: "kernel", Detail: "Linux " + release + " is too old", Fix: "upgrade to Linux 5.12 or later"})
	}
	for _, s := range []struct{ setting, bad, detail, fix string }{
		{"user/max_user_namespaces", "0", "user namespaces are switched off", "sudo sysctl -w user.max_user_namespaces=15000"},
		{"kernel/unprivileged_userns_clone", "0", "only root may create user namespaces", "sudo sysctl -w kernel.unprivileged_userns_clone=1"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor restricts user namespaces, as on Ubuntu 24.04", fmt.Sprintf(
			"echo 'abi <abi/4.0>, profile cordon \"%s\" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/cordon && sudo apparmor_parser -r /etc/apparmor.d/cordon", program)},
		{"kernel/yama/ptrace_scope", "3", "ptrace, which gVisor needs, is switched off", "set kernel.yama.ptrace_scope to 2 or less, and reboot"},
	} {
		if read("proc/sys/"+s.setting) == s.bad {
			problems = append(problems, Check{Name: "kernel", Detail: s.detail, Fix: s.fix})
		}
	}
	if strings.Contains(read("proc/self/status"), "Seccomp:\t2") {
		problems = append(problems, Check{
			Name: "container", Detail: "a seccomp filter is in force, as in a container",
			Fix: "start the container with --user 1000 --security-opt seccomp=deploy/seccomp.json --security-opt systempaths=unconfined",
		})
	}
	return problems
}
