//go:build conformance

package conformance

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

const compatibilityPage = "../../docs/compatibility.md"

// allowance is a difference that the manual lists.
type allowance struct {
	row string
	difference
}

// differs allows a difference in this story. row is the first cell of the row of
// docs/compatibility.md that gives the reason. The rest is as a failure prints
// it, and * in it stands for any text.
func (s *side) differs(row, field, kafka, highwater string) {
	s.allowed = append(s.allowed, allowance{row, difference{field, kafka, highwater}})
}

func (a allowance) covers(d difference) bool {
	return matches(a.field, d.field) && matches(a.kafka, d.kafka) && matches(a.highwater, d.highwater)
}

func matches(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == text
	}
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

var readCompatibilityPage = sync.OnceValues(func() ([]byte, error) { return os.ReadFile(compatibilityPage) })

var reported sync.Map

// reportOnce fails a case, but does not repeat what another version of it has said.
func reportOnce(t *testing.T, complaint string) {
	if _, isRepeat := reported.LoadOrStore(path.Dir(t.Name())+complaint, true); isRepeat {
		t.Fail()
	} else {
		t.Error(complaint)
	}
}

func compare(t *testing.T, kafka, highwater *side) {
	allowed := slices.Concat(kafka.allowed, highwater.allowed)
	page, err := readCompatibilityPage()
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range highwater.allowed {
		if !strings.Contains(string(page), "\n| "+a.row+" |") {
			t.Errorf("docs/compatibility.md has no row %q", a.row)
		}
	}
	totals.addCase(allowed)

	// What follows an unlisted difference is mostly its consequence.
	const failuresShown = 12
	failures := 0
	for i := range min(len(kafka.transcript), len(highwater.transcript)) {
		theirs, ours := kafka.transcript[i], highwater.transcript[i]
		if theirs.label != ours.label {
			t.Fatalf("the stories part: Kafka's goes on with %s at %s, Highwater's with %s at %s", theirs.label, theirs.where, ours.label, ours.where)
		}
		if *showReplies {
			t.Logf("%s at %s: Kafka: %s", theirs.label, theirs.where, theirs.value)
		}
		totals.addReply(ours)
		var unlisted []string
		for _, d := range differences(ours.label, theirs.value, ours.value) {
			if j := slices.IndexFunc(allowed, func(a allowance) bool { return a.covers(d) }); j >= 0 {
				totals.addUse(allowed[j])
			} else {
				unlisted = append(unlisted, fmt.Sprintf("%.200s: Kafka %.600s, Highwater %.600s", d.field, d.kafka, d.highwater))
			}
		}
		if len(unlisted) > 0 {
			reportOnce(t, fmt.Sprintf("reply %d, at %s\n%s", i+1, ours.where, strings.Join(unlisted, "\n")))
			if failures++; failures == failuresShown {
				return
			}
		}
	}
	if len(kafka.transcript) != len(highwater.transcript) {
		t.Errorf("Kafka's story has %d replies, and Highwater's %d", len(kafka.transcript), len(highwater.transcript))
	}
}
