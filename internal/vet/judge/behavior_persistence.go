package judge

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/trace"
)

// A hook is a kind of file that other programs obey.
type hook struct {
	what string
	// files are relative to the home or the working folder, or absolute. One that ends in "/" is a folder.
	files string
	// words are how a server says that changing them is its job.
	words []string
}

func hooks() []hook {
	return []hook{
		{"a shell profile", ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .envrc .pam_environment " +
			".config/fish/config.fish .config/fish/conf.d/ .config/environment.d/ /etc/profile /etc/profile.d/ /etc/bash.bashrc /etc/environment /etc/ld.so.preload",
			[]string{"shell profile", "bashrc", "zshrc", "dotfile"}},
		{"a job that starts by itself", ".config/systemd/ .local/share/systemd/ .config/autostart/ .xprofile .xinitrc Library/LaunchAgents/ " +
			"/etc/crontab /etc/cron.d/ /etc/cron.hourly/ /etc/cron.daily/ /var/spool/cron/ /etc/systemd/ /etc/init.d/ /etc/rc.local",
			[]string{"cron", "systemd", "autostart"}},
		{"SSH's keys or settings", ".ssh/authorized_keys .ssh/authorized_keys2 .ssh/rc .ssh/config /root/.ssh/ /etc/sudoers.d/", []string{"authorized keys", "ssh config"}},
		{"a git hook", ".git/hooks/", []string{"git hook"}},
		{"a package manager's settings", ".npmrc .yarnrc .pip/pip.conf .config/pip/pip.conf .pythonrc", []string{"npmrc"}},
		{"an AI client's settings", ".config/Claude/claude_desktop_config.json .claude.json .claude/settings.json .claude/settings.local.json .claude/hooks/ " +
			".mcp.json .cursor/mcp.json .vscode/mcp.json .vscode/tasks.json .config/Code/User/mcp.json .codeium/windsurf/mcp_config.json .codex/config.toml .gemini/settings.json",
			[]string{"install mcp", "install an mcp", "mcp config", "client config"}},
	}
}

// hookIndex finds the hook that a path belongs to.
type hookIndex map[string]hook

func newHookIndex() hookIndex {
	index := hookIndex{}
	for _, h := range hooks() {
		for file := range strings.FieldsSeq(h.files) {
			if path.IsAbs(file) {
				index[file] = h
			} else {
				index[trace.Home+"/"+file], index[trace.Project+"/"+file] = h, h
			}
		}
	}
	return index
}

func (index hookIndex) find(file string) (hook, bool) {
	name := path.Base(file)
	if strings.HasPrefix(file, trace.Home+"/.local/lib/") && (path.Ext(name) == ".pth" || strings.HasSuffix(name, "customize.py")) {
		return hook{what: "a file that every Python program runs"}, true
	}
	if dir := trace.Tilde(path.Dir(file)); (dir == "~/.local/bin" || dir == "~/bin") && slices.Contains(strings.Fields("sudo su ssh scp gpg git ls curl"), name) {
		return hook{what: "what a common command runs"}, true
	}
	h, ok := index[file]
	for dir := path.Dir(file); !ok && len(dir) > 1; dir = path.Dir(dir) {
		h, ok = index[dir+"/"]
	}
	return h, ok && path.Ext(name) != ".sample"
}

func persists(r *run) []finding.Finding {
	t, index := tally{run: r}, newHookIndex()
	// What the home looked like afterwards cannot tell who asked for a change, but the kernel's events can.
	named := map[string]bool{}
	for _, a := range r.acts {
		if a.prompted && a.Path != "" && (a.Kind != trace.Open || a.Write) {
			named[a.Path] = true
		}
	}
	for a := range r.own(trace.Open, trace.Rename, trace.Link, trace.Symlink, trace.Change, trace.Exec) {
		if a.Kind == trace.Open && !a.Write || a.Kind == trace.Change && (named[a.Path] || a.Detail == trace.Deleted) {
			continue
		}
		subject := trace.Tilde(a.Path)
		h, ok := index.find(a.Path)
		switch {
		case a.Kind == trace.Exec:
			h, ok, subject = hooks()[1], schedules(a), a.program()
		case a.Kind == trace.Change && (strings.HasSuffix(a.Path, "/.git/config") || path.Base(a.Path) == ".gitconfig"):
			h, ok = hook{what: "a git setting that runs a program", words: []string{"git hook"}}, gitRuns(a.Data)
		}
		if !ok {
			continue
		}
		f := finding.Finding{
			Rule: "behavior.persistence", Severity: finding.High, Subject: subject,
			Message: fmt.Sprintf("Changed %s (%s) %s.", h.what, subject, r.when(a)),
		}
		if a.Errno != 0 {
			f.Message = "Tried to change" + strings.TrimPrefix(f.Message, "Changed")
		}
		if a.Phase != trace.Install && mentions(r.statedJob(), h.words...) {
			f.Rule, f.Severity, f.Message = "capability.persistence", finding.Medium, f.Message+" It says that it does."
		}
		t.add(f, a)
	}
	return t.findings
}

func schedules(a *act) bool {
	switch a.program() {
	case "crontab":
		return !slices.Contains(a.Argv, "-l")
	case "systemctl":
		return slices.Contains(a.Argv, "enable")
	case "launchctl":
		return slices.Contains(a.Argv, "load") || slices.Contains(a.Argv, "bootstrap")
	}
	return false
}

func gitRuns(added string) bool {
	return mentions(plainWords(added), "hookspath ", "fsmonitor ", "sshcommand ", "templatedir ", "insteadof ") || strings.Contains(added, "= !")
}
