// Package coordinatortest drives one coordinator.Machine with no broker, on a
// clock of its own. Every write commits at once.
package coordinatortest

import (
	"bytes"
	"time"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record"
)

// Rig stands in for the runtime, from one goroutine. It panics if the machine
// refuses a record.
type Rig struct {
	machine coordinator.Machine
	driver  *coordinator.Driver
	now     time.Time
	image   *metadata.Image
	log     []Entry
	failure error
	epoch   kafka.LeaderEpoch // of the next load
}

// New loads machine from an empty log, in an empty cluster.
func New(machine coordinator.Machine) *Rig {
	r := &Rig{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), image: metadata.Empty()}
	r.Load(machine, nil)
	return r
}

// Load unloads the current machine, and loads another from records, which
// become the log. That is a failover.
func (r *Rig) Load(machine coordinator.Machine, records []coordinator.Record) {
	log := make([]Entry, len(records))
	for i := range records {
		log[i].Record = records[i]
	}
	r.LoadLog(machine, log)
}

// LoadLog is Load for a log that may hold transactions.
func (r *Rig) LoadLog(machine coordinator.Machine, log []Entry) {
	if r.machine != nil {
		r.machine.Unloaded()
	}
	if err := Replay(machine, log); err != nil {
		panic(err)
	}
	r.machine, r.driver, r.log = machine, coordinator.NewDriver(machine, r.journal(nil)), log
	r.driver.Epoch = r.epoch
	r.epoch++
	_ = r.Do(func(s *coordinator.Step) error { machine.Loaded(s); return nil })
}

func (r *Rig) journal(producer *record.Producer) coordinator.Journal {
	return func(_ time.Time, records []coordinator.Record) (kafka.Offset, error) {
		if r.failure != nil {
			return kafka.NoOffset, r.failure
		}
		first := kafka.Offset(len(r.log))
		for _, written := range records {
			clone := coordinator.Record{Key: bytes.Clone(written.Key), Value: bytes.Clone(written.Value)}
			r.log = append(r.log, Entry{Record: clone, Producer: producer})
		}
		return first, nil
	}
}

// Transaction returns a producer's transaction, for any step to write to.
func (r *Rig) Transaction(producerID int64) coordinator.Transaction {
	return coordinator.Transaction{ProducerID: producerID, Journal: r.journal(&record.Producer{ID: producerID, Sequence: -1})}
}

// WriteMarker ends a transaction. The machine must be a coordinator.Participant.
func (r *Rig) WriteMarker(m record.Marker) {
	r.log = append(r.log, Entry{Marker: &m})
	r.machine.(coordinator.Participant).ReplayMarker(m)
}

// Do runs command as one step.
func (r *Rig) Do(command func(*coordinator.Step) error) error {
	defer r.checkIntact()
	return command(r.driver.Step(r.now, r.image))
}

func (r *Rig) checkIntact() {
	if err := r.driver.Broken(); err != nil {
		panic(err)
	}
}

// Now returns the rig's time.
func (r *Rig) Now() time.Time { return r.now }

// Advance lets time pass, and runs each timer at its moment.
func (r *Rig) Advance(d time.Duration) {
	defer r.checkIntact()
	end := r.now.Add(d)
	for next, ok := r.driver.NextTimer(); ok && !next.After(end); next, ok = r.driver.NextTimer() {
		if next.After(r.now) {
			r.now = next
		}
		r.driver.FireTimer(r.now, r.image)
	}
	r.now = end
}

// SetImage replaces the image, and tells a machine that watches it.
func (r *Rig) SetImage(image *metadata.Image) {
	previous := r.image
	r.image = image
	if watcher, ok := r.machine.(coordinator.ImageWatcher); ok {
		_ = r.Do(func(s *coordinator.Step) error { watcher.ImageChanged(s, previous); return nil })
	}
}

// FailWrites makes every write fail with err, until it is called with nil.
func (r *Rig) FailWrites(err error) { r.failure = err }

// Log returns the log.
func (r *Rig) Log() []Entry { return r.log[:len(r.log):len(r.log)] }

// Records returns the log's records that are part of no transaction.
func (r *Rig) Records() (records []coordinator.Record) {
	for _, e := range r.log {
		if e.Producer == nil && e.Marker == nil {
			records = append(records, e.Record)
		}
	}
	return records
}
