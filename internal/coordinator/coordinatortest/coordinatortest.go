// Package coordinatortest drives one coordinator.Machine with no broker, on a
// clock of its own. Every write commits at once.
package coordinatortest

import (
	"bytes"
	"fmt"
	"time"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// Rig stands in for the runtime, from one goroutine. It panics if the machine
// refuses a record.
type Rig struct {
	machine coordinator.Machine
	driver  *coordinator.Driver
	now     time.Time
	image   *metadata.Image
	records []coordinator.Record
	failure error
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
	if r.machine != nil {
		r.machine.Unloaded()
	}
	for i, record := range records {
		if err := machine.Replay(kafka.Offset(i), record); err != nil {
			panic(fmt.Sprintf("loading record %d: %v", i, err))
		}
	}
	r.machine, r.driver, r.records = machine, coordinator.NewDriver(machine, r.append), records
	_ = r.Do(func(s *coordinator.Step) error { machine.Loaded(s); return nil })
}

func (r *Rig) append(_ time.Time, records []coordinator.Record) (kafka.Offset, error) {
	if r.failure != nil {
		return kafka.NoOffset, r.failure
	}
	first := kafka.Offset(len(r.records))
	for _, record := range records {
		r.records = append(r.records, coordinator.Record{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value)})
	}
	return first, nil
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

// Records returns the log.
func (r *Rig) Records() []coordinator.Record { return r.records[:len(r.records):len(r.records)] }
