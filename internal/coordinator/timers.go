package coordinator

import (
	"container/heap"
	"time"
)

// timers are a machine's pending steps. Those due at one moment run in the
// order in which they were set.
type timers struct {
	byKey map[any]*timer
	queue timerQueue
	sets  uint64
}

type timer struct {
	key   any
	at    time.Time
	order uint64
	do    func(*Step)
	index int // in the queue
}

func (ts *timers) set(key any, at time.Time, do func(*Step)) {
	ts.sets++
	if t := ts.byKey[key]; t != nil {
		t.at, t.order, t.do = at, ts.sets, do
		heap.Fix(&ts.queue, t.index)
		return
	}
	t := &timer{key: key, at: at, order: ts.sets, do: do}
	ts.byKey[key] = t
	heap.Push(&ts.queue, t)
}

func (ts *timers) cancel(key any) {
	if t := ts.byKey[key]; t != nil {
		heap.Remove(&ts.queue, t.index)
		delete(ts.byKey, key)
	}
}

func (ts *timers) next() (time.Time, bool) {
	if len(ts.queue) == 0 {
		return time.Time{}, false
	}
	return ts.queue[0].at, true
}

func (ts *timers) popDue(now time.Time) func(*Step) {
	if at, ok := ts.next(); !ok || at.After(now) {
		return nil
	}
	t := ts.queue[0]
	ts.cancel(t.key)
	return t.do
}

// timerQueue implements heap.Interface.
type timerQueue []*timer

func (q timerQueue) Len() int { return len(q) }

func (q timerQueue) Less(i, j int) bool {
	return q[i].at.Before(q[j].at) || q[i].at.Equal(q[j].at) && q[i].order < q[j].order
}

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *timerQueue) Push(t any) {
	t.(*timer).index = len(*q)
	*q = append(*q, t.(*timer))
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return t
}
