package secret

import (
	"regexp"
	"strings"
	"sync"
)

// passwordForms are the connection strings that hold a password, which is their one group. url.Parse
// would refuse many that drivers take, such as those with a list of hosts or a bare "%".
var passwordForms = sync.OnceValue(func() []*regexp.Regexp {
	const field = `(?:password|pwd|accountkey|sharedaccesskey)`
	return []*regexp.Regexp{
		regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.:-]*://[^\s:/?#]*:([^\s/?#]+)@`),
		regexp.MustCompile(`^[^\s:/]+:(\S+)@(?:tcp|unix)\(`),
		regexp.MustCompile(`(?i)^[a-z][^\n=]*=[^\n]*; *` + field + ` *= *("[^"]+"|[^;]+)`),
		regexp.MustCompile(`(?i)^(?:\w+=\S* +)+password=('[^']+'|\S+)`),
	}
})

// Password is the password in a URL or another connection string, as it is written, or "".
func Password(value string) string {
	from, to := findPassword(value)
	return value[from:to]
}

func findPassword(value string) (from, to int) {
	if !strings.ContainsAny(value, "@=") {
		return 0, 0
	}
	for _, form := range passwordForms() {
		if at := form.FindStringSubmatchIndex(value); at != nil && !isPlaceholder(value[at[2]:at[3]]) {
			return at[2], at[3]
		}
	}
	return 0, 0
}

func isPlaceholder(text string) bool {
	return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") || strings.Contains(text, "${") || strings.HasPrefix(text, "{env:")
}
