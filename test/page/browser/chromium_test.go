//go:build browser

package browser

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"highwater/test/proc"
)

// tab is a headless Chromium with one page, driven by the DevTools protocol
// over a pair of pipes: JSON messages that end in a zero byte.
type tab struct {
	t        *testing.T
	to, from *os.File
	replies  *bufio.Reader
	session  string
	calls    int

	requested  []string // every URL
	complaints []string // exceptions, and violations of the security policy
}

func openTab(t *testing.T) *tab {
	profile, err := os.MkdirTemp("", "chromium")
	must(t, err)
	cmd := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"),
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	commands, to, err := os.Pipe()
	must(t, err)
	from, replies, err := os.Pipe()
	must(t, err)
	cmd.ExtraFiles = []*os.File{commands, replies}
	browser, err := proc.Spawn(cmd)
	if err != nil {
		t.Fatalf("install Chromium, or name it in $CHROMIUM: %v", err)
	}
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		to.Close() // That tells it to end.
		_ = browser.Wait(10 * time.Second)
		browser.Kill()
		from.Close()
		os.RemoveAll(profile)
	})

	b := &tab{t: t, to: to, from: from, replies: bufio.NewReader(from)}
	var ids struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &ids)
	b.call("Target.attachToTarget", fields{"targetId": ids.TargetID, "flatten": true}, &ids)
	b.session = ids.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", fields{}, nil)
	}
	b.display(1100, "light")
	return b
}

type fields map[string]any

func (b *tab) call(method string, params fields, result any) {
	b.t.Helper()
	b.calls++
	call := fields{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		call["sessionId"] = b.session
	}
	encoded, err := json.Marshal(call)
	must(b.t, err)
	_, err = b.to.Write(append(encoded, 0))
	must(b.t, err)
	must(b.t, b.from.SetReadDeadline(time.Now().Add(proc.Patience)))
	for {
		text, err := b.replies.ReadBytes(0)
		must(b.t, err)
		var message struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Request struct{ URL string }
				Entry   struct{ Source string }
			}
		}
		must(b.t, json.Unmarshal(text[:len(text)-1], &message))
		switch {
		case message.Method == "Network.requestWillBeSent":
			b.requested = append(b.requested, message.Params.Request.URL)
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
			b.complaints = append(b.complaints, string(text))
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		case message.ID == b.calls:
			if result != nil {
				must(b.t, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

// eval returns an expression's value, or nil if it throws.
func (b *tab) eval(expression string) any {
	b.t.Helper()
	var reply struct{ Result struct{ Value any } }
	b.call("Runtime.evaluate", fields{"expression": expression, "returnByValue": true}, &reply)
	return reply.Result.Value
}

func (b *tab) visit(url string) { b.call("Page.navigate", fields{"url": url}, nil) }

func (b *tab) display(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// await waits until an expression is true.
func (b *tab) await(expression string) {
	b.t.Helper()
	if err := proc.Await(func() error {
		if b.eval(expression) != true {
			time.Sleep(100 * time.Millisecond) // Polling takes the browser's time.
			return fmt.Errorf("not true: %s", expression)
		}
		return nil
	}); err != nil {
		b.t.Fatalf("%v\n%s\n%s", err, b.eval("document.body.innerText"), strings.Join(b.complaints, "\n"))
	}
}

// awaitText waits until one element that the selector finds has all the texts.
func (b *tab) awaitText(selector string, texts ...string) {
	b.t.Helper()
	wanted, _ := json.Marshal(texts)
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => %s.every(text => e.innerText.includes(text)))", selector, wanted))
}

func (b *tab) click(link string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.links].find(a => a.textContent === %q).click() === undefined", link))
}

// review checks that the view fits a wide and a narrow screen, and saves it if asked to.
func (b *tab) review(name string) {
	b.t.Helper()
	for _, look := range []struct {
		width  int
		scheme string
	}{{390, "light"}, {1100, "dark"}, {1100, "light"}} {
		b.display(look.width, look.scheme)
		b.await(fmt.Sprintf("innerWidth === %d && document.documentElement.scrollWidth <= innerWidth", look.width))
		if *screenshots == "" {
			continue
		}
		var shot struct{ Data []byte }
		clip := fields{"x": 0, "y": 0, "width": look.width, "height": b.eval("document.body.offsetHeight"), "scale": 1}
		b.call("Page.captureScreenshot", fields{"captureBeyondViewport": true, "clip": clip}, &shot)
		must(b.t, os.MkdirAll(*screenshots, 0o755))
		must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, look.scheme, look.width)), shot.Data, 0o644))
	}
}
