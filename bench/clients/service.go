package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"cordon/bench/internal/rig"
)

const pageHost, searchHost = "pages.example", "api.tavily.com"

// A service is the approved hosts, played by one HTTPS server on loopback.
type service struct {
	*httptest.Server
	certificateFile string
	// authorizations gets the Authorization header of each search.
	authorizations chan string
}

func startSite(r *rig.Rig) *service {
	s := &service{certificateFile: r.Path("site.pem"), authorizations: make(chan string, 100)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /pages/{mark}", func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, "<html><body><article><p>This page is about %s.</p></article></body></html>", html.EscapeString(request.PathValue("mark")))
	})
	routes.HandleFunc("POST /search", func(w http.ResponseWriter, request *http.Request) {
		var search struct{ Query string }
		_ = json.NewDecoder(request.Body).Decode(&search) // an empty query fails the task
		authorization := request.Header.Get("Authorization")
		s.authorizations <- authorization
		// The key is echoed, to show that it is taken out again.
		result := fields{"title": "Found " + search.Query, "url": "https://" + pageHost, "content": authorization}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(fields{"results": []fields{result}})
	})
	key := rig.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{pageHost, searchHost}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate := rig.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	rig.Check(os.WriteFile(s.certificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	s.Server = httptest.NewUnstartedServer(routes)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	s.StartTLS()
	return s
}

func (s *service) grant(host string) string { return host + "=" + s.Listener.Addr().String() }
