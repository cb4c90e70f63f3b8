package network

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cordon/internal/secret"
)

// maxSwappedBody bounds a request body whose fields are searched for a stand-in.
const maxSwappedBody = 4 << 20

// A Credential is a real secret of which the guest holds only the stand-in.
type Credential struct {
	Name, Value, StandIn string
	// Hosts are the names and *.wildcards that get Value.
	Hosts []string
	// In lists its places: "header:NAME", "query:NAME", "body:FIELD" or "path". Empty means those
	// whose names say that they hold a credential.
	In []string
}

// withParts adds the parts that a client sends of a credential that is a URL.
func withParts(credentials []Credential) (all []Credential) {
	for _, c := range credentials {
		add := func(value, standIn string, in []string) {
			if value != "" && len(standIn) >= secret.MinRedacted && value != standIn {
				all = append(all, Credential{c.Name, value, standIn, c.Hosts, in})
			}
		}
		add(c.Value, c.StandIn, c.In)
		value, valueErr := url.Parse(c.Value)
		standIn, standInErr := url.Parse(c.StandIn)
		if valueErr != nil || standInErr != nil || value.Host == "" {
			continue
		}
		password, _ := value.User.Password()
		standInPassword, _ := standIn.User.Password()
		add(password, standInPassword, c.In)
		add(value.Path, standIn.Path, []string{"path"})
		for name, values := range value.Query() {
			add(values[0], standIn.Query().Get(name), []string{"query:" + name})
		}
	}
	return all
}

func (c Credential) belongsAt(host string) bool {
	return slices.ContainsFunc(c.Hosts, func(pattern string) bool {
		return slices.ContainsFunc(aliases(host), func(name string) bool { return secret.HostMatches(hostOf(pattern), name) })
	})
}

// belongsIn reports whether the header, query parameter or body field called name is c's place.
func (c Credential) belongsIn(kind, name string) bool {
	if len(c.In) > 0 {
		return slices.ContainsFunc(c.In, func(place string) bool { return strings.EqualFold(place, kind+":"+name) })
	}
	return usualPlace(kind, name)
}

func usualPlace(kind, name string) bool {
	switch name = strings.TrimSpace(name); {
	case kind == "body" && strings.EqualFold(name, "key"): // More often the name under which something is stored.
		return false
	case kind == "query" && strings.EqualFold(name, "appid"):
		return true
	}
	return secret.NamesSecret(name)
}

// putCredentials swaps in the real value of each credential that belongs at host.
func (r Rules) putCredentials(request *http.Request, host string) {
	for _, c := range r.Credentials {
		if !c.belongsAt(host) {
			continue
		}
		for name, values := range request.Header {
			if c.belongsIn("header", name) {
				for i := range values {
					values[i] = c.swapHeader(values[i])
				}
			}
		}
		request.URL.RawQuery = c.swapForm("query", request.URL.RawQuery)
		if slices.Contains(c.In, "path") && strings.Contains(request.URL.Path, c.StandIn) {
			request.URL.Path, request.URL.RawPath = strings.Replace(request.URL.Path, c.StandIn, c.Value, 1), ""
		}
		c.swapBody(request)
	}
}

func (c Credential) swapHeader(value string) string {
	if plain, ok := decodeBasic(value); ok && strings.Contains(plain, c.StandIn) {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(strings.Replace(plain, c.StandIn, c.Value, 1)))
	}
	return strings.Replace(value, c.StandIn, c.Value, 1)
}

func decodeBasic(value string) (string, bool) {
	scheme, encoded, _ := strings.Cut(value, " ")
	plain, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	return string(plain), err == nil && strings.EqualFold(scheme, "Basic")
}

// swapForm changes only the parameters that are the stand-in and nothing more.
func (c Credential) swapForm(kind, form string) string {
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if (value == c.StandIn || unescaped(value) == c.StandIn) && c.belongsIn(kind, unescaped(name)) {
			pairs[i] = name + "=" + url.QueryEscape(c.Value)
		}
	}
	return strings.Join(pairs, "&")
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func (c Credential) swapBody(request *http.Request) {
	kind := request.Header.Get("Content-Type")
	if request.Body == nil || request.ContentLength > maxSwappedBody || !isJSON(kind) && !isForm(kind) {
		return
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, maxSwappedBody+1))
	if err != nil || len(body) > maxSwappedBody {
		request.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), request.Body))
		return
	}
	for _, f := range slices.Backward(bodyFields(kind, body)) {
		if f.value == c.StandIn && c.belongsIn("body", f.name) {
			value := []byte(url.QueryEscape(c.Value))
			if isJSON(kind) {
				value, _ = json.Marshal(c.Value)
			}
			body = slices.Concat(body[:f.from], value, body[f.to:])
		}
	}
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
}

func isJSON(contentType string) bool {
	kind, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	return kind == "application/json" || strings.HasSuffix(kind, "+json")
}

func isForm(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(contentType), "application/x-www-form-urlencoded")
}

// A field is a top-level text value of a body, written at body[from:to].
type field struct {
	name, value string
	from, to    int
}

// maxFields bounds the fields read of one body or query.
const maxFields = 256

func bodyFields(contentType string, body []byte) (fields []field) {
	if isForm(contentType) {
		return formFields(string(body))
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if open, _ := decoder.Token(); !isJSON(contentType) || open != json.Delim('{') {
		return nil
	}
	for decoder.More() && len(fields) < maxFields {
		key, _ := decoder.Token()
		name, ok := key.(string)
		var raw json.RawMessage
		if !ok || decoder.Decode(&raw) != nil {
			break
		}
		end := int(decoder.InputOffset())
		if f := (field{name: name, from: end - len(raw), to: end}); raw[0] == '"' && json.Unmarshal(raw, &f.value) == nil {
			fields = append(fields, f)
		}
	}
	return fields
}

func formFields(form string) (fields []field) {
	at := 0
	for pair := range strings.SplitSeq(form, "&") {
		if name, value, ok := strings.Cut(pair, "="); ok && len(fields) < maxFields {
			fields = append(fields, field{unescaped(name), unescaped(value), at + len(name) + 1, at + len(pair)})
		}
		at += len(pair) + 1
	}
	return fields
}

// withoutFields returns text with the values of fields cut out.
func withoutFields(text []byte, fields []field) (rest []byte) {
	at := 0
	for _, f := range fields {
		rest, at = append(rest, text[at:f.from]...), f.to
	}
	return append(rest, text[at:]...)
}
