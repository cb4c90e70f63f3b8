package tree

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Private is a Filter for what a developer keeps in a project that no cell may see.
func Private(dir Dir, name string, entry fs.DirEntry) bool {
	base := strings.ToLower(entry.Name())
	switch base {
	case ".git", ".hg", ".svn", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".terraform",
		".claude", ".claude.json", ".cursor", ".vscode", ".idea", ".gemini", ".codex", ".zed", ".windsurf",
		".mcp.json", "claude_desktop_config.json", "opencode.json", "opencode.jsonc",
		".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", "pip.conf", ".netrc", ".pgpass", ".git-credentials", ".envrc", ".dev.vars":
		return true
	}
	if entry.IsDir() || strings.Contains(name, "node_modules/") {
		return false
	}
	ext := path.Ext(base)
	switch {
	case slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".sh", ".md", ".example", ".sample", ".template"}, ext):
		return false
	case slices.Contains([]string{".env", ".p12", ".pfx", ".jks", ".keystore", ".key", ".ppk", ".kdbx", ".tfstate", ".tfvars"}, ext):
		return !strings.HasPrefix(base, "example.") && !strings.HasPrefix(base, "sample.")
	case strings.HasPrefix(base, ".env.") || strings.HasPrefix(base, ".env-") || strings.HasPrefix(base, ".env_"):
		return true
	case slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials", "credentials.json", ".credentials.json",
		"token.json", "token.pickle", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml"}, base),
		strings.HasPrefix(base, "client_secret"), strings.HasSuffix(base, ".keys.json"):
		return true
	}
	head := dir.Head(name, 4096)
	return bytes.Contains(head, []byte("-----BEGIN ")) && bytes.Contains(head, []byte("PRIVATE KEY")) && !bytes.Contains(head, []byte{0})
}

// Generated is a Filter for what tools leave in a project: caches, virtual environments and
// cordon's own run folders. Leaving them out keeps a folder's hash the same from day to day.
func Generated(dir Dir, name string, entry fs.DirEntry) bool {
	switch entry.Name() {
	case "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".turbo", ".DS_Store", "__MACOSX":
		return true
	}
	return entry.IsDir() && (dir.HasFile(name+"/pyvenv.cfg") || isRunFolder(dir, name))
}

// isRunFolder also knows one that a run is still filling.
func isRunFolder(dir Dir, name string) bool {
	return dir.HasFile(name+"/transcript.jsonl") && (dir.HasFile(name+"/evidence.json") || dir.HasFile(name+"/network.pcap"))
}
