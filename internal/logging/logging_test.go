package logging

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"go.uber.org/zap"
)

// page is a log's output, which timers write too.
type page struct {
	mu   sync.Mutex
	text strings.Builder
}

func (p *page) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(line)
}

// take returns the lines since the last call.
func (p *page) take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.text.Reset()
	return strings.FieldsFunc(p.text.String(), func(r rune) bool { return r == '\n' })
}

func (p *page) want(t *testing.T, count int, last string) {
	t.Helper()
	if lines := p.take(); len(lines) != count || count > 0 && !strings.HasSuffix(lines[count-1], last) {
		t.Fatalf("got %d lines that end in %q, want %d that end in %q", len(lines), lines[max(len(lines)-1, 0):], count, last)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "é\n2026 ERROR forged\r\x1b[2J\x7f\u009b\u202e\u2028\U000e0041\"}"
	for _, options := range []Options{{}, {JSON: true}, {JSON: true, Colour: true}} {
		var out page
		logger, _ := New(&out, options)
		logger.With(zap.String("with", text)).Warn(text, zap.Error(errors.New(text)), zap.Reflect("map", map[string]string{text: text}), zap.String("bytes", "\xff"))
		lines := out.take()
		if len(lines) != 1 || strings.ContainsFunc(lines[0], func(r rune) bool { return !unicode.IsPrint(r) }) || !strings.Contains(lines[0], "é") {
			t.Fatalf("%+v: %q", options, lines)
		}
		if !options.JSON {
			continue
		}
		var got struct {
			Time                        time.Time
			Level, Message, With, Error string
		}
		if err := json.Unmarshal([]byte(lines[0]), &got); err != nil || got.Time.IsZero() || got.Level != "warn" || got.Message != text || got.With != text || got.Error != text {
			t.Errorf("%s reads as %+v, %v", lines[0], got, err)
		}
	}
}

func TestOnlyTheLevelIsColoured(t *testing.T) {
	var out page
	logger, _ := New(&out, Options{Colour: true})
	logger.Named(Storage).Error("\x1b[0m", zap.Int("n", 1))
	out.want(t, 1, " \x1b[31mERROR\x1b[0m [storage] \\u001b[0m {\"n\": 1}")
}

func TestRepeatsAreLimitedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out page
		logger, flush := New(&out, Options{})
		fail := func(times int) {
			for i := range times {
				logger.With(zap.Int("i", i)).Error("failed")
			}
		}
		fail(10_000)
		logger.Error("something else")
		out.want(t, burst+1, "something else")
		time.Sleep(window + time.Second)
		out.want(t, 1, `ERROR suppressed repeats {"of": "failed", "count": 9980}`)

		fail(5)
		time.Sleep(window)
		out.want(t, 2, `"count": 4}`)

		time.Sleep(window)
		fail(burst + 3)
		flush()
		out.want(t, burst+1, `"count": 3}`)
	})
}

func TestEverChangingMessagesAreLimitedToo(t *testing.T) {
	var out page
	logger, flush := New(&out, Options{})
	for i := range 1000 {
		logger.Warn(fmt.Sprint("failure ", i))
	}
	flush()
	out.want(t, maxKinds+burst+1, fmt.Sprintf(`{"of": "(various)", "count": %d}`, 1000-maxKinds-burst))
}

func TestAFloodOfRolesIsCutButNoAdministrativeChange(t *testing.T) {
	var out page
	base, flush := New(&out, Options{})
	levels := NewLevels("info")
	for range 10_000 {
		levels.Logger(base, Replication).Info("leading")
	}
	flush()
	out.want(t, burst+1, `INFO [replication] suppressed repeats {"of": "leading", "count": 9980}`)

	levels.Set(Root, "FATAL")
	for range 1000 {
		levels.Logger(levels.Logger(base, Root), Audit).Info("created a topic")
	}
	out.want(t, 1000, "[audit] created a topic")
}

func TestALoggerFollowsRootUntilItHasALevel(t *testing.T) {
	var out page
	base, _ := New(&out, Options{})
	levels := NewLevels("warn")
	root := levels.Logger(base, Root)
	storage := levels.Logger(root, Storage).With(zap.Int("n", 1))
	say := func() { root.Debug("root"); storage.Debug("storage") }

	say()
	out.want(t, 0, "")
	levels.Set(Storage, "TRACE")
	say()
	out.want(t, 1, `storage {"n": 1}`)
	levels.Set(Storage, "ERROR")
	levels.Set(Root, "DEBUG")
	say()
	out.want(t, 1, "root")
	levels.Set(Storage, "")
	say()
	out.want(t, 2, `storage {"n": 1}`)
}
