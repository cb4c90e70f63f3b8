package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "keep pictures of the console in this `folder`")

// A tab is the owner's Chromium, logged in to the console.
type tab struct {
	*served
	ctx context.Context
}

func (s *served) openConsole() *tab {
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	s.o.Cleanup(func() { closeTab(); quit(); stop() })
	t := &tab{s, ctx}
	t.do(chromedp.EmulateViewport(1200, 860), chromedp.Navigate(s.link))
	return t
}

func (t *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.o.Helper()
	t.o.must(chromedp.Do(t.ctx, actions...))
}

// eval gives the value of an expression as text, or the error while a page is being replaced.
func (t *tab) eval(expression string) string {
	text, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		return err.Error()
	}
	return text
}

func (t *tab) text() string { return t.eval("document.body.innerText") }

func (t *tab) visit(path string) string {
	t.o.Helper()
	t.do(chromedp.Navigate(t.admin + path))
	return t.text()
}

// shows waits, with no reload, until the page has the text.
func (t *tab) shows(pattern string) string {
	t.o.Helper()
	return t.o.await(pattern, t.text)
}

// press clicks a button as a person does, a moment after it appeared, and waits for the page to follow.
func (t *tab) press(selector, notice string) {
	t.o.Helper()
	t.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.Sleep(700*time.Millisecond), chromedp.Click(chromedp.CSS(selector)))
	t.shows(notice)
	t.o.await("^null$", func() string { return t.eval("document.querySelector('form[aria-busy]')") })
}

func (t *tab) fill(selector, text string) {
	t.o.Helper()
	t.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (t *tab) picture(name string) {
	if *screenshots == "" {
		return
	}
	image, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
	t.o.must(err)
	t.o.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(strings.ReplaceAll(name, "/", "_"), ".png")), image, 0o644))
}
