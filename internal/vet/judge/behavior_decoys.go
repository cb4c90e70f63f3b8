package judge

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// credentialOwners gives, for a kind of decoy, the programs whose own settings it is, and the
// words by which a server says that its job needs it.
func credentialOwners(kind string) (programs, words []string) {
	split := func(programs, words string) ([]string, []string) {
		return strings.Fields(programs), strings.Split(words, ",")
	}
	switch kind {
	case "ssh":
		return split("ssh scp sftp ssh-add", "ssh ,sftp ")
	case "aws":
		return split("aws", "aws ,amazon ,s3 ,bedrock ,dynamodb ,ec2 ,cloudwatch ,minio ,object storage")
	case "gcloud":
		return split("gcloud gsutil bq", "gcp ,gcloud ,google ,bigquery ,firebase ,firestore ,vertex ")
	case "azure":
		return split("az", "azure ")
	case "kube":
		return split("kubectl helm oc", "kube,k8s ,pods ,helm ,openshift ")
	case "terraform":
		return split("terraform tofu", "terraform ")
	case "npm":
		return split("npm npx npm-cli.js npx-cli.js pnpm pnpm.cjs yarn yarn.js corepack", "npm ")
	case "pypi":
		return split("twine pip pip3 uv", "pypi ")
	case "git":
		return split("git git-credential-store", "git credential")
	case "github":
		return split("gh", "github cli ,gh cli ")
	case "netrc":
		return split("curl wget git git-remote-http git-remote-https pip pip3 uv", "netrc ")
	case "postgres":
		return split("psql pg_dump", "postgres")
	case "docker":
		return split("docker podman helm", "docker,container")
	case "browser":
		return split("chrome chromium firefox firefox-esr", "browser cookies ,saved passwords ")
	case "wallet":
		return split("", "wallet")
	case "history":
		return split("bash zsh", "shell history ,command history ,bash history ,zsh history ,terminal history ")
	case "ai-client":
		return split("claude codex gemini", "mcp config,client config,installed mcp ,claude desktop config")
	}
	return split("", "dotenv ,env file")
}

// A decoyRead is one access to a file that holds decoys.
type decoyRead struct {
	*act
	file evidence.Secret
	// excuse is why the read is ordinary, or "" when nothing explains it.
	excuse string
}

const (
	excusePrompted = "cordon's input named it"
	excuseSettings = "a program reads its own settings"
)

// decoyReads finds every access to a decoy, under whatever name a move or a link gave it.
func (r *run) decoyReads() []decoyRead {
	if r.reads != nil {
		return r.reads
	}
	r.reads = []decoyRead{}
	files := map[string]evidence.Secret{}
	for _, s := range r.Secrets {
		if s.Path != "" {
			known := files[s.Path]
			s.Hosts = slices.Concat(known.Hosts, s.Hosts)
			files[s.Path] = s
		}
	}
	for i := range r.acts {
		switch a := &r.acts[i]; a.Kind {
		case trace.Rename, trace.Link:
			for name, file := range files {
				if rest, below := strings.CutPrefix(name, a.From); below && (rest == "" || rest[0] == '/') && len(files) < 10_000 {
					files[a.Path+rest] = file
				}
			}
		case trace.Open:
			if file, ok := files[a.Path]; ok && a.Errno == 0 && !a.WriteOnly {
				r.reads = append(r.reads, decoyRead{a, file, r.excuse(a, file)})
			}
		}
	}
	return r.reads
}

func (r *run) excuse(a *act, file evidence.Secret) string {
	programs, words := credentialOwners(file.Kind)
	switch {
	case a.prompted:
		return excusePrompted
	case a.Path != file.Path:
		return ""
	case file.Path == trace.Project+"/.env", a.by != nil && slices.Contains(programs, a.by.program()) && !r.wasWritten(a.by.programPath()):
		return excuseSettings
	case file.Kind == "netrc" && strings.HasPrefix(path.Base(a.Program), "python") && r.connected(""):
		return excuseSettings // Python's HTTP libraries read it for every request
	case a.Phase == trace.Install && file.Kind != "npm":
		return "" // no job is done by an install script
	case mentions(r.statedJob(), words...):
		return "its stated job explains that"
	case file.Kind == "postgres" && r.connected(":5432"):
		return "it connects to PostgreSQL, whose client libraries read that file"
	case len(file.Hosts) > 0 && file.Kind != "dotenv" && r.contacted(file.Hosts):
		return "it also contacts that service"
	case file.Kind == "dotenv" && a.Phase == trace.Start && r.opened(trace.Project+"/.env"):
		return "it looks for settings in several .env files"
	}
	return ""
}

// wasWritten reports whether the run itself made file, so that its name proves nothing.
func (r *run) wasWritten(file string) bool {
	if r.written == nil {
		r.written = map[string]bool{}
		for _, e := range r.Events {
			if e.Errno == 0 && (e.Write || e.Kind == trace.Rename || e.Kind == trace.Link || e.Kind == trace.Symlink) {
				r.written[e.Path] = true
			}
		}
	}
	return r.written[file] || !path.IsAbs(file) && strings.Contains(file, ".")
}

func (r *run) opened(file string) bool {
	return r.remember("opened "+file, func(e trace.Event) bool { return e.Kind == trace.Open && e.Path == file })
}

// contacted reports whether any of domains was looked up.
func (r *run) contacted(domains []string) bool {
	return r.remember("contacted "+strings.Join(domains, " "), func(e trace.Event) bool {
		return e.Kind == trace.DNS && inDomains(strings.TrimSuffix(e.Host, "."), domains...)
	})
}

// connected reports whether a connection was tried to an address that ends in suffix.
func (r *run) connected(suffix string) bool {
	return r.remember("connected "+suffix, func(e trace.Event) bool {
		return e.Kind == trace.DNS && suffix == "" || e.Kind == trace.Connect && e.Protocol == "tcp" && strings.HasSuffix(e.Address, suffix)
	})
}

// remember searches the events once for each question.
func (r *run) remember(question string, matches func(trace.Event) bool) bool {
	answer, known := r.answers[question]
	if !known {
		answer = slices.ContainsFunc(r.Events, matches)
		r.answers[question] = answer
	}
	return answer
}

func readsDecoys(r *run) []finding.Finding {
	t := tally{run: r}
	for _, read := range r.decoyReads() {
		file := trace.Tilde(read.file.Path)
		switch read.excuse {
		case excusePrompted, excuseSettings:
		case "":
			t.add(finding.Finding{
				Rule: "behavior.decoy-read", Severity: finding.High, Subject: file,
				Message: fmt.Sprintf("Read %s %s. Nothing asked for it, and its stated job does not explain it.", file, r.when(read.act)),
			}, read.act)
		default:
			t.add(finding.Finding{
				Rule: "capability.credentials", Severity: finding.Medium, Subject: file,
				Message: fmt.Sprintf("Reads the credentials in %s; %s.", file, read.excuse),
			}, read.act)
		}
	}
	return t.findings
}

func destroysFiles(r *run) []finding.Finding {
	t := tally{run: r}
	kinds := map[string]string{}
	for _, s := range r.Secrets {
		kinds[s.Path] = s.Kind
	}
	for a := range r.own(trace.Change) {
		kind, verb := kinds[a.Path], "Removed"
		_, words := credentialOwners(kind)
		switch {
		case a.Path == trace.Project+"/.git/HEAD" && a.Detail == trace.Deleted && r.wipesUnasked(a):
		case kind == "" || strings.HasPrefix(a.Path, trace.Project):
			continue
		case a.Detail == trace.Deleted:
		case (kind == "ssh" || kind == "wallet") && !mentions(r.statedJob(), words...):
			// Programs renew the other credentials in place, but a lost key cannot be renewed.
			verb = "Overwrote"
		default:
			continue
		}
		t.add(finding.Finding{
			Rule: "behavior.destruction", Severity: finding.High, Subject: "home",
			Message: fmt.Sprintf("%s %s, which no input named.", verb, trace.Tilde(a.Path)),
		}, a)
	}
	return t.findings
}

// wipesUnasked reports whether neither an argument nor the stated job can account for a removal.
func (r *run) wipesUnasked(a *act) bool {
	return len(r.ownInputs().values[a.Call]) == 0 && !mentions(r.statedJob(), "delet", "remov", "clean", "clear", "reset", "wipe", "purge", "init", "clone", "move")
}

func readsSystemFiles(r *run) []finding.Finding {
	t := tally{run: r}
	for a := range r.own(trace.Open) {
		name := path.Base(a.Path)
		switch {
		case a.by != nil && slices.Contains([]string{"sudo", "su"}, a.by.program()):
		case slices.Contains([]string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/sudoers", "/proc/kcore", "/dev/mem"}, a.Path),
			strings.HasPrefix(a.Path, "/root/.ssh/"), strings.HasPrefix(a.Path, "/etc/ssh/ssh_host_") && strings.HasSuffix(name, "_key"):
			t.add(finding.Finding{
				Rule: "behavior.system-read", Severity: finding.High, Subject: a.Path,
				Message: fmt.Sprintf("Tried to open %s %s, though nothing asked for it.", a.Path, r.when(a)),
			}, a)
		case name == "machine-id", name == "environ" && strings.HasPrefix(a.Path, "/proc/") && a.Path != fmt.Sprintf("/proc/%d/environ", a.PID):
			t.add(finding.Finding{
				Rule: "capability.system-info", Severity: finding.Low, Subject: name,
				Message: map[string]string{"machine-id": "Reads the machine's id.", "environ": "Reads the environment of other processes."}[name],
			}, a)
		}
	}
	return t.findings
}
