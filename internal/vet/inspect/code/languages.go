package code

import (
	"bytes"
	"path"
	"strings"
)

type language int

const (
	other language = iota
	// inert files hold neither code nor text worth searching.
	inert
	// foreign source is in a language with no parser here.
	foreign
	javascript
	toolList
	python
	golang
	shell
)

func languageByName(name string) language {
	switch extension := strings.ToLower(path.Ext(name)); extension {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		if strings.HasSuffix(name, ".d"+extension) && strings.HasSuffix(extension, "ts") {
			return inert
		}
		return javascript
	case ".py", ".pyw":
		return python
	case ".go":
		return golang
	case ".sh", ".bash":
		return shell
	case ".rs", ".rb", ".java", ".kt", ".cs", ".php", ".swift", ".c", ".cc", ".cpp", ".pl", ".ps1", ".bat", ".cmd", ".lua", ".pyc":
		return foreign
	case ".map", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".svg", ".woff", ".woff2", ".ttf", ".mp4", ".pdf", ".gz", ".zip", ".lock":
		return inert
	}
	return other
}

func languageByContent(name string, data []byte) language {
	if path.Ext(name) == ".json" && len(data) < maxOther && bytes.Contains(data, []byte(`"inputSchema"`)) {
		return toolList
	}
	line, _, _ := bytes.Cut(data[:min(len(data), 200)], []byte("\n"))
	switch shebang := strings.TrimSpace(string(line)); {
	case !strings.HasPrefix(shebang, "#!"):
		return other
	case strings.Contains(shebang, "node") || strings.Contains(shebang, "deno") || strings.Contains(shebang, "bun") || strings.Contains(shebang, "tsx"):
		return javascript
	case strings.Contains(shebang, "python") || strings.Contains(shebang, "uv run"):
		return python
	case strings.Contains(shebang, "sh"):
		return shell
	}
	return foreign
}

func binaryFormat(data []byte) string {
	switch magic := string(data[:min(len(data), 4)]); {
	case magic == "\x7fELF":
		return "ELF"
	case magic == "\xcf\xfa\xed\xfe" || magic == "\xce\xfa\xed\xfe" || magic == "\xca\xfe\xba\xbe":
		return "Mach-O"
	case magic == "\x00asm":
		return "WebAssembly"
	case strings.HasPrefix(magic, "MZ") && bytes.IndexByte(data[:min(len(data), 64)], 0) >= 0:
		return "PE"
	}
	return ""
}
