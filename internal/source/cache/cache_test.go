package cache

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestWhatAKilledProcessLeftIsClearedAndALivingOnesIsNot(t *testing.T) {
	dir := t.TempDir()
	open := func() *Cache {
		c, err := Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	killed, killedBeforeItsLock, living := open(), open(), open()
	defer living.Close()
	_, _, _ = killed.held.Close(), killedBeforeItsLock.held.Close(), os.Remove(killedBeforeItsLock.held.Path())
	_ = open().Close()
	if left, _ := filepath.Glob(filepath.Join(living.dir, "tmp", "*")); !slices.Equal(left, []string{living.scratch}) {
		t.Errorf("%q are left, and %s lives", left, living.scratch)
	}
}

func TestNoSweepTakesAFolderThatIsInUse(t *testing.T) {
	dir := t.TempDir()
	var users errgroup.Group
	users.SetLimit(8)
	for range 400 {
		users.Go(func() error {
			c, err := Open(dir)
			if err != nil {
				return err
			}
			_, err = c.Scratch()
			return errors.Join(err, c.Close())
		})
	}
	if err := users.Wait(); err != nil {
		t.Error(err)
	}
}

func TestARedirectCarriesNoTokenAndAFailureIsRetried(t *testing.T) {
	failures := 1
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failures--; failures >= 0 {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, "token: "+r.Header.Get("Authorization"))
	}))
	defer other.Close()
	own := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusFound))
	defer own.Close()
	client := &Client{Authorization: func(u *url.URL) string {
		return map[bool]string{true: "Bearer secret"}[strings.HasSuffix(own.URL, u.Host)]
	}}
	if data, _, err := client.Read(t.Context(), own.URL, ""); err != nil || string(data) != "token: " {
		t.Errorf("got %q, %v", data, err)
	}
}
