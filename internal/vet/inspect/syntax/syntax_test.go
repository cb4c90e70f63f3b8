package syntax

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestBrokenOnlyWhenBroken(t *testing.T) {
	for language, sources := range map[Language]map[string]bool{
		JavaScript: {
			"if (a) /[)']/.test(b); c = d / e / f": true, "a = `${`${'}'}`}`": true, "x = y! / 2; z = a[0]! / 3": true,
			"export abstract class A<in out T> { private readonly b?: T }": true,
			"f(": false, "a \xff": false, "a = 'open": false, "(]": false, "this is not a program": false, "let a = ;": false,
		},
		Python: {
			`f"{a["b"]:#x} {{ {c!r:'^{d}}"`: true, "x = '''a\n'b'\n''' \\\n + rb'\\''": true, "match x:\n  case 1: pass": true,
			"def f(:": false, "x = 'open\n": false, "hello world": false, `f"{a"`: false,
		},
	} {
		for source, valid := range sources {
			if err := Parse(language, []byte(source)).Err; (err == nil) != valid {
				t.Errorf("%s: %v", source, err)
			}
		}
	}
}

func TestJSX(t *testing.T) {
	for source, valid := range map[string]bool{
		"a = <p>it's {b < c ? <i/> : '}'}</p> / 2": true, "f = <T extends U>(x: T) => x; g = a < b && c > d": true,
		"a = <p q>open": false, "a = <p>{b</p>": false, "a = <p q='>": false,
	} {
		if err := ParseJSX([]byte(source)).Err; (err == nil) != valid {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestStringsSurviveQuoting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + rapid.SampledFrom([]string{"", "\a"}).Draw(t, "bell")
		inJSON, _ := json.Marshal(text)
		for language, quoted := range map[Language]string{JavaScript: string(inJSON), Python: strconv.QuoteToASCII(text), Go: strconv.QuoteToASCII(text)} {
			if got, whole := Parse(language, []byte(quoted)).ExprAt(0).Text(); got != text || !whole {
				t.Fatalf("%s gave %q", quoted, got)
			}
		}
	})
}

func TestData(t *testing.T) {
	f := Parse(JavaScript, []byte("({a: [1, !0, name], 'b': `x${y}\\u{1F600}`, c: f(), name}); const name = 'n'"))
	want := map[string]any{"a": []any{json.Number("1"), true, "n"}, "b": "x…😀", "name": "n"}
	if got := f.ExprAt(1).Data(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}
