package purgatory

import "sync"

// Key stands for something that operations wait on, and lives inside that
// thing, so that busy partitions share no lock. The zero Key is ready for use.
type Key struct {
	mu    sync.Mutex
	first *link
}

// link is a waiter's place in one key's list.
type link struct {
	key    *Key
	waiter *Waiter
	index  int

	prev, next *link // guarded by key.mu
}

// Check tries every operation that watches the key. Call it after the change,
// holding no lock that an operation's Try takes.
func (k *Key) Check() {
	watching := make([]*link, 0, 16)
	k.mu.Lock()
	for l := k.first; l != nil; l = l.next {
		watching = append(watching, l)
	}
	k.mu.Unlock()
	for _, l := range watching {
		l.waiter.try(l.index)
	}
}

func (k *Key) add(l *link) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if l.next = k.first; l.next != nil {
		l.next.prev = l
	}
	k.first = l
}

func (k *Key) remove(l *link) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if l.prev != nil {
		l.prev.next = l.next
	} else {
		k.first = l.next
	}
	if l.next != nil {
		l.next.prev = l.prev
	}
}
