package interop

import (
	"context"
	"log"
	"maps"
	"slices"
	"sync"
	"time"
)

// goMember is a member in this process. Its library's callbacks report to it.
type goMember struct {
	group   string
	stop    context.CancelFunc
	polling sync.WaitGroup

	mu         sync.Mutex
	partitions []int32
	records    map[int32][]record
}

// start calls poll until the member leaves or ctx ends, and then end. Both Go
// libraries report a broker's death as an error, and expect another call.
func (m *goMember) start(ctx context.Context, end func(), poll func(context.Context) error) {
	m.records = map[int32][]record{}
	ctx, m.stop = context.WithCancel(ctx)
	m.polling.Go(func() {
		defer end()
		for ctx.Err() == nil {
			if err := poll(ctx); err != nil && ctx.Err() == nil {
				log.Printf("a member of %s tries again after: %v", m.group, err)
				time.Sleep(millis(heartbeatMs))
			}
		}
	})
}

func (m *goMember) gain(partitions []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.partitions = append(m.partitions, partitions...)
}

func (m *goMember) lose(partitions []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.partitions = slices.DeleteFunc(m.partitions, func(p int32) bool { return slices.Contains(partitions, p) })
}

func (m *goMember) note(partition int32, r record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records[partition] = append(m.records[partition], r)
}

func (m *goMember) progress(context.Context) (progress, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return progress{slices.Clone(m.partitions), maps.Clone(m.records)}, nil
}

func (m *goMember) leave(context.Context) error {
	m.stop()
	m.polling.Wait()
	return nil
}
