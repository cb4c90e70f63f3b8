package vet

import (
	"regexp"
	"slices"
	"strings"

	"cordon/internal/source/tree"
)

// documentedHosts lists the hosts that a package's README links to.
func documentedHosts(dir string) (hosts []string) {
	link := regexp.MustCompile(`https://([a-z0-9.-]+\.[a-z]+)`)
	for _, name := range []string{"README.md", "readme.md", "README.rst", "README"} {
		for _, match := range link.FindAllStringSubmatch(strings.ToLower(string(tree.Dir(dir).Head(name, 256<<10))), 500) {
			hosts = append(hosts, match[1])
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
