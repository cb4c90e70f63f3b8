package flaw

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"cordon/internal/finding"
	"cordon/internal/vet/probe/input"
)

var xss = Class{
	Name: "xss", Inputs: xssInputs, Prove: proveXSS, Rule: ruleXSS,
	Likely: Site.onPage,
	Slot:   "<SCRIPT> is a word that must come back as the whole of an event handler or a script",
	Fill:   func(form, marker string) Input { return Input{Value: strings.ReplaceAll(form, "<SCRIPT>", marker)} },
}

// xssInputs use the marker as a script. It names no function, so it would do nothing in a browser.
func xssInputs(s Site, marker string) []Input {
	tag := "<img src=x onerror=" + marker + ">"
	if !s.onPage() {
		if s.forwarded() {
			return nil
		}
		return []Input{{Variant: "element", Value: tag}}
	}
	return []Input{
		{Variant: "element", Value: tag},
		{Variant: "closed context", Value: s.Text() + `'">--></title></textarea></style></script>` + tag},
		{Variant: "double-quoted attribute", Value: s.Text() + `" onfocus="` + marker},
		{Variant: "single-quoted attribute", Value: s.Text() + `' onfocus='` + marker},
		{Variant: "bare attribute", Value: s.Text() + " onfocus=" + marker},
		{Variant: "script URL", Value: "javascript:" + marker},
		{Variant: "script", Value: "<script>" + marker + "</script>"},
	}
}

func proveXSS(a Attempt) *Proof {
	for _, c := range a.Calls {
		for _, part := range Parts(c) {
			if at := strings.Index(part.Text, a.Marker); at >= 0 && isPage(part.MimeType) && isLive(part.Text, a.Marker) {
				return &Proof{What: "came back as live markup in " + part.MimeType, Reply: excerpt(part.Text, at)}
			}
		}
	}
	return nil
}

// isLive reads a page as a browser does, and reports whether the marker is a whole script or handler.
func isLive(page, marker string) bool {
	tokens, inScript := html.NewTokenizer(strings.NewReader(page)), false
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		handler := slices.ContainsFunc(token.Attr, func(a html.Attribute) bool {
			return strings.HasPrefix(a.Key, "on") && a.Val == marker || a.Key == "href" && a.Val == "javascript:"+marker
		})
		if handler || inScript && token.Data == marker {
			return true
		}
		inScript = token.Type == html.StartTagToken && token.Data == "script"
	}
	return false
}

var takesHTML = phrase(`^(the |raw |some |an? )*(html|svg)\b|\bmay (hold|contain|include) html`)

func ruleXSS(c Case) Ruling {
	if (input.Split(c.Field.Name).Has("html svg markup") || takesHTML().MatchString(c.Field.Description)) && !c.says(cleansHTML) {
		return Ruling{Capability: "capability.raw-html", Severity: finding.Low, Why: "The argument is meant to hold markup."}
	}
	return Ruling{Severity: finding.High, Why: "The value is put into the page without escaping."}
}

var cleansHTML = phrase(`\b(sanitis|sanitiz|escap)(e|es|ed)\b`)
