// Package pypi installs Python packages as pip would, but needs neither pip nor venv and runs
// nothing on the host: it resolves and unpacks by itself, and hands every build to a judged cell.
package pypi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"deps.dev/util/semver"
)

// A Requirement is one dependency, as PEP 508 writes it.
type Requirement struct {
	Name, Specifier, URL, Marker string
	Extras                       []string
}

var requirementPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:\[([\w\s.,-]*)\])?\s*(?:@\s*(\S+?)(?:\s*;\s|\s+;|$)|\(?([<>=!~][\w\s<>=!~.,*+-]*)?\)?\s*(?:;|$))(.*)$`)
})

// ParseRequirement reads a line such as `name[extra]>=1.2; python_version < "3.12"`.
func ParseRequirement(line string) (Requirement, error) {
	match := requirementPattern().FindStringSubmatch(strings.TrimSpace(line))
	if match == nil {
		return Requirement{}, fmt.Errorf("%q is not a requirement", line)
	}
	r := Requirement{Name: Normalize(match[1]), URL: match[3], Specifier: strings.Join(strings.Fields(match[4]), ""), Marker: strings.TrimSpace(match[5])}
	for extra := range strings.FieldsFuncSeq(match[2], func(c rune) bool { return c == ',' || c == ' ' || c == '\t' }) {
		r.Extras = append(r.Extras, Normalize(extra))
	}
	slices.Sort(r.Extras)
	return r, nil
}

// Label is the name with its extras.
func (r Requirement) Label() string {
	if len(r.Extras) == 0 {
		return r.Name
	}
	return r.Name + "[" + strings.Join(r.Extras, ",") + "]"
}

// Normalize spells a name as PEP 503 does.
func Normalize(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return c == '-' || c == '_' || c == '.' }), "-")
}

// satisfies reports whether a version meets every clause of a PEP 440 specifier.
func satisfies(version, specifier string) bool {
	for clause := range strings.SplitSeq(specifier, ",") {
		clause = strings.TrimSpace(clause)
		bound := strings.TrimLeft(clause, "<>=!~")
		if clause != "" && !compares(version, clause[:len(clause)-len(bound)], strings.TrimSpace(bound)) {
			return false
		}
	}
	return true
}

func compares(version, operator, bound string) bool {
	if operator == "===" {
		return strings.EqualFold(version, bound)
	}
	if !strings.Contains(bound, "+") {
		version, _, _ = strings.Cut(version, "+")
	}
	bound, wildcard := strings.CutSuffix(bound, ".*")
	have, err := semver.PyPI.Parse(version)
	want, boundErr := semver.PyPI.Parse(bound)
	if err != nil || boundErr != nil {
		return false
	}
	order := have.Compare(want)
	switch operator {
	case "==", "!=":
		equal := order == 0 || wildcard && startsWith(version, release(bound))
		return equal == (operator == "==")
	case "~=":
		prefix := release(bound)
		return order >= 0 && startsWith(version, prefix[:max(0, len(prefix)-1)])
	case "<":
		// "<2" does not admit the pre-releases of 2.
		return order < 0 && (isPrerelease(bound) || !compares(version, ">=", bound+".dev0"))
	case ">":
		// ">2" does not admit the post-releases of 2.
		return order > 0 && !compares(postRelease().ReplaceAllString(version, ""), "==", bound)
	}
	return operator == "<=" && order <= 0 || operator == ">=" && order >= 0
}

// release gives the leading numbers of a version, without their leading zeros.
func release(version string) []string {
	version = strings.TrimPrefix(version, "v")
	numbers := strings.Split(strings.TrimRight(version[:len(version)-len(strings.TrimLeft(version, "0123456789.!"))], "."), ".")
	for i := range numbers {
		numbers[i] = strings.TrimLeft(numbers[i], "0")
	}
	return numbers
}

func startsWith(version string, prefix []string) bool {
	numbers := append(release(version), make([]string, len(prefix))...)
	return slices.Equal(numbers[:len(prefix)], prefix)
}

var postRelease = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)([-_.]?(post|rev|r)[-_.]?\d*|-\d+)([-_.]?dev.*)?$`)
})

func isPrerelease(version string) bool {
	version, _, _ = strings.Cut(strings.ToLower(version), "+")
	return strings.ContainsAny(version, "abcd") || strings.Contains(version, "pre")
}
