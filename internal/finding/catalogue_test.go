package finding

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryRuleIsExplainedOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, rule := range Rules() {
		if seen[rule.ID] || rule.Title == "" || rule.Explanation == "" || rule.Fix == "" {
			t.Errorf("%s is repeated or lacks a text", rule.ID)
		}
		seen[rule.ID] = true
	}
}

func TestEveryRuleInTheCodeIsInTheCatalogue(t *testing.T) {
	named, product := regexp.MustCompile(`"((?:behavior|flaw|text|supply|capability)\.[a-z-]+)"`), os.DirFS("..")
	err := fs.WalkDir(product, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		code, err := fs.ReadFile(product, name)
		for _, match := range named.FindAllSubmatch(code, -1) {
			if _, ok := Lookup(string(match[1])); !ok {
				t.Errorf("%s names %s, which the catalogue lacks", name, match[1])
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
