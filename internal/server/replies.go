package server

import (
	"context"
	"sync"
	"time"

	"highwater/internal/wait"
)

// owed is a reply that has not been written yet.
type owed struct {
	reply         Reply
	class         Class
	correlationID int32
	tagged        bool // its header ends in tagged fields
	timing        timing
	loan          *loan  // repaid afterwards; nil for none
	unreadIn      *share // pays for its bytes until they are read
}

// replyQueue writes a connection's replies in order. Its methods are for the
// connection's reader, who writes a ready reply itself when none is ahead of it.
// Otherwise a writer goroutine owns out until the queue is empty. The writer stays
// for the next time, since a new one would have to grow its stack again.
type replyQueue struct {
	ctx      context.Context
	out      Output
	limit    int           // of the queue's length
	failed   func(error)   // called at the first failure; later replies are dropped
	progress wait.Signal   // nudges the reader after each reply
	work     chan struct{} // hands out to the writer; nil while there is none
	writer   sync.WaitGroup

	mu      sync.Mutex
	queue   []owed // queue[0] is being awaited or written; all have one class
	writing bool   // set only by the reader, so false stays false while it looks
}

func (q *replyQueue) init(ctx context.Context, out Output, failed func(error)) {
	q.ctx, q.out, q.failed, q.progress = ctx, out, failed, wait.NewSignal()
}

// accepts reports whether a request of that class may start now.
func (q *replyQueue) accepts(class Class) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.queue) == 0 || class == Bulk && q.queue[0].class == Bulk && len(q.queue) < q.limit
}

func (q *replyQueue) awaitTurn(class Class) {
	for !q.accepts(class) {
		<-q.progress
	}
}

func (q *replyQueue) add(o owed) {
	ready := o.reply.Ready()
	q.mu.Lock()
	if ready && !q.writing {
		q.mu.Unlock()
		q.write(o)
		return
	}
	defer q.mu.Unlock()
	q.queue = append(q.queue, o)
	if !q.writing {
		q.writing = true
		q.wakeWriter()
	}
}

func (q *replyQueue) wakeWriter() {
	if q.work == nil {
		work := make(chan struct{}, 1)
		q.work = work
		q.writer.Go(func() {
			for range work {
				q.writeQueued()
			}
		})
	}
	q.work <- struct{}{} // The writer took the last before it cleared writing.
}

// flush sends what the reader has written. A writer flushes for itself.
func (q *replyQueue) flush() {
	if !q.hasWriter() {
		q.send()
	}
}

// drain returns when every reply is sent or dropped.
func (q *replyQueue) drain() {
	if q.work != nil {
		close(q.work)
		q.work = nil
	}
	q.writer.Wait()
	q.send()
}

// activeWithin reports whether a reply is owed, or was sent that recently.
func (q *replyQueue) activeWithin(period time.Duration) bool {
	return q.hasWriter() || time.Since(q.out.lastWrite) < period
}

func (q *replyQueue) hasWriter() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.writing
}

func (q *replyQueue) writeQueued() {
	for {
		o, ok := q.head()
		if !ok {
			return
		}
		if !o.reply.Ready() {
			q.send()
			o.reply.Await(q.ctx)
		}
		q.write(o)
		if last := q.pop(); last {
			q.send()
		}
	}
}

// head returns the next reply, or else gives out back to the reader.
func (q *replyQueue) head() (owed, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.writing = len(q.queue) > 0; !q.writing {
		return owed{}, false
	}
	return q.queue[0], true
}

func (q *replyQueue) pop() (last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	rest := copy(q.queue, q.queue[1:])
	q.queue[rest] = owed{}
	q.queue = q.queue[:rest]
	q.progress.Raise()
	return rest == 0
}

func (q *replyQueue) write(o owed) {
	if o.loan != nil {
		o.loan.patience.Store(forPeer)
	}
	q.out.unread.payFrom(o.unreadIn)
	err := q.out.writeCounted(&o)
	o.reply.Release()
	o.loan.repay()
	if err != nil {
		q.failed(err)
	}
}

func (q *replyQueue) send() {
	if err := q.out.flush(); err != nil {
		q.failed(err)
	}
}
