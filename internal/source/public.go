package source

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"cordon/internal/network"
	"cordon/internal/source/cache"
)

var errNotPublic = fmt.Errorf("%w: a server.json from the web may name only public addresses", cache.ErrRefused)

// publicOnly carries the requests that a stranger's file chose, and sees each redirect as one.
type publicOnly struct {
	// own is the host that the user named as the source of the file.
	own   string
	proxy func(*http.Request) (*url.URL, error)
	// checked connects only to public addresses, whatever a name resolves to.
	checked, plain http.RoundTripper
}

func newPublicOnly(target string) publicOnly {
	plain := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 10 * time.Second,
		DialContext: (&net.Dialer{Timeout: 15 * time.Second}).DialContext, TLSHandshakeTimeout: 30 * time.Second,
	}
	checked := plain.Clone()
	checked.Proxy, checked.DialContext = nil, (&net.Dialer{Timeout: 15 * time.Second, Control: admitPublic}).DialContext
	t := publicOnly{proxy: plain.Proxy, checked: checked, plain: plain}
	if u, err := url.Parse(target); err == nil {
		t.own = u.Hostname()
	}
	return t
}

func (t publicOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if host == t.own {
		return t.plain.RoundTrip(request)
	}
	if address, _ := netip.ParseAddr(host); !network.IsPublic(address) && !isPublicName(host) {
		return nil, fmt.Errorf("%w, not %s", errNotPublic, host)
	}
	// The user's proxy resolves names by itself, and is often private.
	if proxy, _ := t.proxy(request); proxy != nil {
		return t.plain.RoundTrip(request)
	}
	return t.checked.RoundTrip(request)
}

// admitPublic runs just before each connection is made.
func admitPublic(_, address string, _ syscall.RawConn) error {
	if to, _ := netip.ParseAddrPort(address); !network.IsPublic(to.Addr()) {
		return errNotPublic
	}
	return nil
}

func isPublicName(host string) bool {
	last := strings.ToLower(host[strings.LastIndexByte(host, '.')+1:])
	return len(last) < len(host) && last > "9" && !strings.Contains(host, ":") && !slices.Contains([]string{"local", "internal", "localhost", "lan", "home"}, last)
}
