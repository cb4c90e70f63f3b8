package source

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"cordon/internal/source/cache"
	"cordon/internal/source/sourcetest"
)

func TestOnlyALocalListingMayNameAnotherPrivateHost(t *testing.T) {
	private := sourcetest.New(t)
	bundle := private.Put("b.mcpb", files{"manifest.json": `{"server": {"entry_point": "a.js"}}`}.Zip())
	listing := func(kind, id string) string {
		return fmt.Sprintf(`{"packages": [{"registryType": %q, "identifier": %q}]}`, kind, id)
	}
	for kind, id := range map[string]string{"mcpb": bundle, "oci": strings.TrimPrefix(private.URL, "http://") + "/acme/app:1"} {
		id = strings.Replace(id, "127.0.0.1", "localhost", 1)
		_, err := Fetch(t.Context(), sourcetest.New(t).Put("server.json", []byte(listing(kind, id))), newOptions(t))
		mentions(t, err, id+" as the target")
	}
	equal(t, private.Requests(), 0)
	equal(t, fetch(t, files{"server.json": listing("mcpb", bundle)}.Folder(t)+"/server.json", newOptions(t)).Kind, KindBundle)
}

// A redirector connects nowhere, and sends each request on to one address.
type redirector struct {
	to    string
	asked []string
}

func (r *redirector) RoundTrip(request *http.Request) (*http.Response, error) {
	r.asked = append(r.asked, request.URL.Host)
	return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {r.to}}, Body: http.NoBody, Request: request}, nil
}

func TestARedirectToAPrivateHostIsNotFollowed(t *testing.T) {
	for _, host := range []string{"10.0.0.1", "[::1]:8080", "localhost.", "nas", "nas.local", "0x7f.1"} {
		for _, proxy := range []*url.URL{nil, {Host: "proxy.test"}} {
			used, transport := &redirector{to: "http://" + host + "/b.mcpb"}, publicOnly{proxy: http.ProxyURL(proxy)}
			if proxy == nil {
				transport.checked = used
			} else {
				transport.plain = used
			}
			_, _, err := (&cache.Client{Through: transport}).Read(t.Context(), "https://acme.example/b.mcpb", "")
			equal(t, fmt.Sprint(errors.Is(err, errNotPublic), used.asked), "true [acme.example]")
		}
	}
}

func TestANameThatResolvesToAPrivateAddressIsNotDialled(t *testing.T) {
	for address, public := range map[string]bool{"93.184.216.34:443": true, "192.168.1.1:80": false, "[::ffff:10.0.0.1]:80": false, "[fe80::1%eth0]:80": false, "": false} {
		equal(t, admitPublic("tcp", address, nil) == nil, public)
	}
	private := sourcetest.New(t)
	_, _, err := (&cache.Client{Through: newPublicOnly("").checked}).Read(t.Context(), private.URL, "")
	equal(t, errors.Is(err, errNotPublic), true)
}
