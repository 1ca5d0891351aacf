package cleaner

import (
	"errors"
	"testing"

	"highwater/internal/logstore"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

func TestAPassEndsWhenItsTopicAsksToKeepMore(t *testing.T) {
	for name, change := range map[string]func(*topicconfig.Config){
		"min.compaction.lag.ms": func(c *topicconfig.Config) { c.MinCompactionLag = day },
		"delete.retention.ms":   func(c *topicconfig.Config) { c.DeleteRetention = 30 * day },
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplica(t, compacted())
			r.write("a=0", "a=1", "a", "b=0")
			cleaning, err := r.BeginCleaning(r.now)
			must(t, err)
			r.SetConfig(compacted(change))
			err = cleaning.Rewrite(cleaning.Limit, func(record.Batch) (record.Batch, error) { return nil, nil })
			expect(t, "interrupted", errors.Is(err, logstore.ErrInterrupted), true)
			r.want("0:a=0 1:a=1 2:a 3:b=0")
		})
	}
}
