package edge

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"
	"sync"
)

const style = `:root{color-scheme:light dark}
body{font:1rem/1.5 system-ui,sans-serif;max-width:28rem;margin:12vh auto;padding:0 1.25rem;overflow-wrap:anywhere}
h1{font-size:1.4rem;line-height:1.25}
dl{border:1px solid #8886;border-radius:.6rem;padding:.2rem 1rem .8rem}dt{opacity:.75;font-size:.85rem;margin-top:.6rem}dd{margin:0;font-weight:600}
form{display:flex;gap:.75rem;margin-top:1.5rem}
button{flex:1;font:inherit;padding:.7rem;border-radius:.6rem;border:1px solid #888;background:none;color:inherit;cursor:pointer}
button[value=allow]{background:#1a5fb4;border-color:#1a5fb4;color:#fff}`

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>cordon</title><style>` + style + `</style>
<main><h1>{{.Title}}</h1>
{{if .Request}}<dl><dt>It calls itself</dt><dd><bdi>{{.Client}}</bdi></dd><dt>Access goes to</dt><dd>{{.Destination}}</dd></dl>{{end}}
<p>{{.Text}}</p>
{{if .Request}}<form method="post" action="/consent"><input type="hidden" name="request" value="{{.Request}}">
<button name="decision" value="deny">Deny</button><button name="decision" value="allow">Allow and log in</button></form>{{end}}
</main></html>
`))
})

type page struct{ Title, Text, Client, Destination, Request string }

func (p page) show(w http.ResponseWriter, status int) {
	sum := sha256.Sum256([]byte(style))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	w.Header().Set("X-Frame-Options", "DENY")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pageTemplate().Execute(w, p)
}

func showConsent(w http.ResponseWriter, client, redirect, request string) {
	text := "It will be able to call the approved tools on this gateway, as you. Allow it only if you have just asked it to connect."
	if !strings.HasPrefix(redirect, "https:") {
		text += " Any program on this device could claim that name."
	}
	page{
		Title: "Let this application use your tools?", Client: cmp.Or(client, "(no name)"), Destination: destination(redirect), Request: request, Text: text,
	}.show(w, http.StatusOK)
}

func showProblem(w http.ResponseWriter, status int, problem, advice string) {
	page{Title: "This login cannot go on", Text: problem + ". " + advice}.show(w, status)
}
