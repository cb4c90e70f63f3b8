package startup

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"cordon/internal/cell"
	"cordon/internal/secret"
	"cordon/internal/source/install"
)

// isPlaceholder reports whether an example only stands for a value.
func isPlaceholder(example string) bool {
	// A bundle names its own files, and places in the home, as the cell has them.
	if isInCell := strings.HasPrefix(example, install.GuestDir) || strings.HasPrefix(example, cell.Home+"/"); isInCell && !strings.Contains(example, "<") {
		return false
	}
	isPlace := strings.IndexAny(example, "/~") == 0 || containsAny(example, `\`, "://")
	isName := example == strings.ToUpper(example) && strings.Contains(example, "_")
	isProse := strings.ContainsAny(example, "<>{}$[]*… ") ||
		containsAny(strings.ToLower(example), "your", "xxx", "...", "example", "path/to", "replace", "here", "changeme", "placeholder", "insert")
	return example == "" || isPlace || isName || isProse
}

func isAddress(name string) bool {
	return hasWord(name, "URL", "URI", "ENDPOINT", "DSN", "CONNECTION", "BASEURL") || strings.HasSuffix(strings.ToUpper(name), "_BASE")
}

func isFolder(name string) bool {
	return hasWord(name, "DIR", "DIRS", "DIRECTORY", "DIRECTORIES", "FOLDER", "FOLDERS", "ROOT", "ROOTS", "PATH", "PATHS", "REPOSITORY", "VAULT", "CWD")
}

// plainValues suit settings that are no credentials, by a word of their name. A %s is made unique.
var plainValues = []struct{ words, value string }{
	{"PORT", "8080"},
	{"REGION", "us-east-1"},
	{"EMAIL MAIL", "dev.%s@example.com"},
	{"HOST HOSTNAME DOMAIN SERVER ADDRESS INSTANCE SITE", "app-%s.example.com"},
	{"TRANSPORT", "stdio"},
	{"TIMEZONE TZ", "UTC"},
	{"LEVEL", "info"},
	{"TIMEOUT LIMIT MAX SIZE COUNT MS SECONDS INTERVAL", "1000"},
	{"VERSION", "1"},
}

// standIn makes a value for s, and reports whether it is a credential.
func standIn(s Setting, rng *rand.Rand) (string, bool) {
	unique := fmt.Sprintf("%010x", rng.Uint64()>>24)
	example, _ := url.Parse(strings.NewReplacer("<", "", ">", "", "{", "", "}", "", "[", "", "]", "", "$", "").Replace(s.Example))
	hasURL := example != nil && example.Host != ""
	switch {
	case hasURL && example.Scheme != "http" && example.Scheme != "https":
		value := secret.StandIn(example.Scheme+"_DATABASE_URL", "", rng)
		if !strings.HasPrefix(value, example.Scheme[:min(5, len(example.Scheme))]) {
			value = example.Scheme + "://app-" + unique + ".example.com"
		}
		return value, secret.LooksSecret("", value)
	case hasURL && !s.Secret && !isPlaceholder(strings.Trim(example.Path, "/")):
		return "https://app-" + unique + ".example.com" + example.Path, false
	case s.Name == "DSN":
		return secret.StandIn("DATABASE_URL", "", rng), true
	case isAddress(s.Name) || hasURL && !s.Secret:
		value := secret.StandIn(s.Name+"_URL", "", rng)
		return value, secret.LooksSecret("", value)
	case hasWord(s.Name, "DB", "SQLITE", "DATABASE") && hasWord(s.Name, "PATH", "FILE"):
		return cell.Project + "/data/shop.db", false
	case fileFor(s) != "":
		return fileFor(s), false
	case hasWord(s.Name, "FILE"):
		return cell.Project + "/notes.txt", false
	case s.Secret && strings.Contains(s.Example, "-----BEGIN"):
		return privateKey(), true
	case s.Secret:
		return credential(s, rng), true
	case isFolder(s.Name) || strings.HasPrefix(s.Example, "/"):
		return cell.Project, false
	case !isPlaceholder(s.Example) && !strings.Contains(s.Example, ".") && s.Example != "localhost":
		return s.Example, false
	}
	for _, plain := range plainValues {
		if hasWord(s.Name, strings.Fields(plain.words)...) {
			return strings.Replace(plain.value, "%s", unique, 1), false
		}
	}
	if hasWord(s.Name, "ID") {
		return secret.StandIn(s.Name, "", rng), false
	}
	return "dev" + unique, false
}

var examplePrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]{2,8}[-_.]`) })

// credential keeps the prefix of an example such as "tvly-YOUR_KEY".
func credential(s Setting, rng *rand.Rand) string {
	value, prefix := secret.StandIn(s.Name, "", rng), examplePrefix().FindString(s.Example)
	word := strings.TrimRight(prefix, "-_.")
	if len(secret.RightfulHosts(s.Name)) > 0 || hasWord(s.Name, strings.ToUpper(word)) || hasWord(word, "YOUR", "MY", "API", "THE", "ENTER", "PASTE", "REPLACE", "INSERT", "ADD", "PUT") {
		return value
	}
	return prefix + value
}

var shapeHints = sync.OnceValue(func() (p struct{ prefix, length, choice, tenant *regexp.Regexp }) {
	p.prefix = regexp.MustCompile(`(?i)(?:start(?:s|ing)? with|begin(?:s|ning)? with|prefix(?:ed with)?)\s*:?\s*["'\x60]?([\w.-]+)`)
	p.length = regexp.MustCompile(`(\d{2,3})[- ](?:hex\w* )?char`)
	p.choice = regexp.MustCompile(`(?i)(?:one of|choose from|must be either|valid (?:values|options)(?: are)?)\s*:?\s*[\[("'\x60]*([\w-]+)`)
	p.tenant = regexp.MustCompile(`https://(?:<[\w -]+>|\{[\w-]+\}|\[[\w-]+\]|(?i:your|my)[\w-]*)((?:\.[a-z][a-z0-9-]*){2,})`)
	return p
})

// shapes lists other values for a setting that a server refused, those that its complaint asks for first.
func shapes(complaint string, isSecret bool, rng *rand.Rand) (values []string) {
	hex := fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64())
	jwt, uuid, number := secret.StandIn("JWT", "", rng), secret.StandIn("UUID", "", rng), fmt.Sprint(100000000000+rng.Int64N(899999999999))
	body := secret.StandIn("KEY", "", rng)
	lower := strings.ToLower(complaint)
	if match := shapeHints().length.FindStringSubmatch(complaint); match != nil {
		var length int
		_, _ = fmt.Sscan(match[1], &length)
		body = strings.Repeat(hex, 32)[:length]
	}
	if match := shapeHints().prefix.FindStringSubmatch(complaint); match != nil {
		values = append(values, match[1]+body)
	}
	if match := shapeHints().choice.FindStringSubmatch(complaint); match != nil && !isSecret {
		values = append(values, match[1])
	}
	if match := shapeHints().tenant.FindStringSubmatch(complaint); match != nil && !isSecret {
		values = append(values, "https://app-"+hex[:10]+match[1])
	}
	for _, database := range []string{"postgres", "mysql", "mongodb", "redis"} {
		if strings.Contains(lower, database) && strings.Contains(lower, "://") {
			values = append(values, secret.StandIn(database+"_DATABASE_URL", "", rng))
		}
	}
	for _, hint := range [][2]string{
		{"jwt", jwt}, {"three", jwt}, {"uuid", uuid}, {"guid", uuid}, {"char", body}, {"hex", hex}, {"email", "dev." + hex[:10] + "@example.com"},
		{"url", "https://app-" + hex[:10] + ".example.com"}, {"number", number}, {"numeric", number}, {"integer", number}, {"json", "{}"},
	} {
		if strings.Contains(lower, hint[0]) {
			values = append(values, hint[1])
		}
	}
	if isSecret && containsAny(lower, "pem", "private key") {
		values = append(values, privateKey())
	}
	if isSecret {
		values = append(values, jwt, hex, uuid)
	}
	return values
}
