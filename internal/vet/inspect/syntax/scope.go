package syntax

import (
	"cmp"
	"slices"
)

// A Variable is a name in the scope that declares it. Scope 0 is the file, with all that nothing declares.
type Variable struct {
	Name  string
	Scope int32
}

// Origin says how a name was declared.
type Origin uint8

// The origins. What is Assigned or imported can hold anything; what is Defined is a function or class of the file's own.
const (
	Undeclared Origin = iota
	Assigned
	Defined
	Parameter
)

// A scope is the tokens from from up to to, in which its declarations hide those further out.
type scope struct{ from, to int32 }

// A declaration is a name's token, and the index of its scope.
type declaration struct {
	at, scope int32
	origin    Origin
}

// names links each name to its declaration.
type names struct {
	scopes       []scope
	declarations []declaration
	// links holds, for each token, 1 + the index of its declaration. It is negative for a token that declares.
	links []int32
}

// Variable gives what the name at i stands for.
func (f *File) Variable(i int) Variable { return Variable{f.Text(i), f.declaration(i).scope} }

// Origin says how the name at i was declared.
func (f *File) Origin(i int) Origin { return f.declaration(i).origin }

// Declares reports whether token i is a name where it is declared.
func (f *File) Declares(i int) bool { return f.link(i) < 0 }

func (f *File) declaration(i int) declaration {
	if link := f.link(i); link != 0 {
		return f.declarations[max(link, -link)-1]
	}
	return declaration{}
}

func (f *File) link(i int) int32 {
	if f.Kind(i) != Name {
		return 0
	}
	if f.links == nil {
		f.links, f.scopes = make([]int32, f.Len()), []scope{{0, int32(f.Len())}}
		switch f.Language {
		case JavaScript:
			f.declareJavaScript()
		case Python:
			f.declarePython()
		}
		f.linkNames()
	}
	return f.links[i]
}

// openScope starts a scope that lasts to the end of the file, until it is told otherwise. Scopes open in the order of their tokens.
func (f *File) openScope(from int) int32 {
	f.scopes = append(f.scopes, scope{int32(from), int32(f.Len())})
	return int32(len(f.scopes) - 1)
}

func (f *File) declare(i int, scope int32, origin Origin) {
	if f.Kind(i) == Name {
		f.declarations = append(f.declarations, declaration{int32(i), scope, origin})
	}
}

// linkNames runs when all declarations are known, because a name may be used above its own.
func (f *File) linkNames() {
	slices.SortStableFunc(f.declarations, func(a, b declaration) int { return cmp.Compare(a.scope, b.scope) })
	type hiding struct {
		name        string
		link, until int32
	}
	var hidden []hiding
	visible, next := map[string]int32{}, 0
	for i := range int32(f.Len()) {
		for ; len(hidden) > 0 && hidden[len(hidden)-1].until <= i; hidden = hidden[:len(hidden)-1] {
			visible[hidden[len(hidden)-1].name] = hidden[len(hidden)-1].link
		}
		for ; next < len(f.declarations) && f.scopes[f.declarations[next].scope].from <= i; next++ {
			d := f.declarations[next]
			name := f.Text(int(d.at))
			f.links[d.at] = -int32(next + 1)
			if outer := visible[name]; outer == 0 || f.declarations[outer-1].scope != d.scope {
				hidden, visible[name] = append(hidden, hiding{name, outer, f.scopes[d.scope].to}), int32(next+1)
			}
		}
		if f.tokens[i].kind == Name && f.links[i] == 0 && !f.IsMember(int(i)) {
			f.links[i] = visible[f.Text(int(i))]
		}
	}
}
