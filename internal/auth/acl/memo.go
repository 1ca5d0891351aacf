package acl

import (
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
)

const (
	memoRows = 2048
	memoWays = 4
	// maxMemoized bounds the text of a remembered question, and so the memo's size.
	maxMemoized = 512
)

type question struct {
	who      auth.Identity
	resource kmsg.ACLResourceType
	name     string
}

type answer struct {
	question
	verdict
}

// memo remembers recent verdicts of one Set, so that a client's next request
// costs a hash, with no lock and no allocation.
type memo struct {
	set  *Set
	seed maphash.Seed
	turn atomic.Uint32 // picks the way that a full row gives up
	rows [memoRows][memoWays]atomic.Pointer[answer]
}

func (m *memo) judge(q question) verdict {
	row := &m.rows[maphash.Comparable(m.seed, q)%memoRows]
	var slot *atomic.Pointer[answer]
	for i := range row {
		if known := row[i].Load(); known == nil {
			slot = &row[i]
			break
		} else if known.question == q {
			return known.verdict
		}
	}
	v := m.set.judge(q.who, q.resource, q.name)
	if len(q.name)+len(q.who.Principal) <= maxMemoized {
		if slot == nil {
			slot = &row[m.turn.Add(1)%memoWays]
		}
		q.name = strings.Clone(q.name) // It may lie in a request's buffer.
		slot.Store(&answer{q, v})
	}
	return v
}
