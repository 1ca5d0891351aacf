package diskwatch

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

const (
	// By default the reserve is a tenth of the volume, up to room for the cleaner
	// to rewrite one segment of the default size with as much to spare.
	reserveDivisor    = 10
	maxDefaultReserve = 2 << 30

	// minFullTime is the least time for which a directory stays full.
	minFullTime = 3 * time.Second

	unmeasured = math.MaxInt64 / 2
)

// floor returns how much of the volume a write must leave free.
func (d *Dir) floor(need logstore.Need) int64 {
	switch reserve := d.reserve.Load(); need {
	case logstore.ForRecords:
		return reserve
	case logstore.ForCoordination:
		return reserve / 2
	default:
		return reserve / 8
	}
}

// free returns what the volume has left at least, unless others have written to
// it since it was measured.
func (d *Dir) free() int64 { return d.ceiling.Load() - d.watch.admitted.Load() }

// Spare returns how many bytes of records fit before the directory is full. It does no I/O.
func (d *Dir) Spare() int64 { return max(d.free()-d.floor(logstore.ForRecords), 0) }

// Volume returns the volume's size and its room, if it has told. It does no I/O.
func (d *Dir) Volume() (capacity, free int64, known bool) {
	capacity = d.capacity.Load()
	return capacity, max(d.free(), 0), capacity > 0 && capacity < unmeasured && d.ceiling.Load() < unmeasured
}

// Measure asks the filesystem how much room there is. One that cannot tell, or
// has no size, is taken to have room until it refuses a write.
func (d *Dir) Measure() {
	// Read first, so that a write in progress counts twice rather than not at all.
	settled := d.watch.settled.Load()
	total, usable, err := d.watch.Usage(d.path)
	if err != nil || total <= 0 {
		total, usable = unmeasured, unmeasured
	}
	reserve := d.watch.settings.Reserve
	if reserve == 0 {
		reserve = min(total/reserveDivisor, maxDefaultReserve)
	}
	d.reserve.Store(reserve)
	d.capacity.Store(total)
	d.ceiling.Store(min(usable, unmeasured) + settled)
}

// Admit implements logstore.Space. Writes are counted against the last
// measurement, and only one that would not fit pays for another.
func (d *Dir) Admit(bytes int, need logstore.Need) error {
	if c := d.condition.Load(); need == logstore.ForRecords && c.Full || need == logstore.ForCoordination && c.Exhausted {
		return d.refusal()
	}
	d.watch.admitted.Add(int64(bytes))
	if d.free() >= d.floor(need) {
		return nil
	}
	if d.Measure(); d.free() >= d.floor(need) {
		return nil
	}
	d.Settle(bytes)
	if need != logstore.ForCleaning { // It gives back what it has taken.
		d.change(func(c *Condition) {
			d.refusedAt, d.wanted = time.Now(), int64(bytes)
			c.Full, c.Exhausted = true, c.Exhausted || need == logstore.ForCoordination
		})
	}
	return d.refusal()
}

// Full implements logstore.Space.
func (d *Dir) Full() bool { return d.condition.Load().Full }

// Settle implements logstore.Space.
func (d *Dir) Settle(bytes int) { d.watch.settled.Add(int64(bytes)) }

func (d *Dir) refusal() error {
	return kafka.Errorf(kerr.KafkaStorageError, "log directory %s: %w", d.path, logstore.ErrNoRoom)
}

// noteRefusal believes the filesystem over its own figures, which know nothing
// of quotas or inodes.
func (d *Dir) noteRefusal() {
	d.Measure()
	d.change(func(c *Condition) { c.Full, d.refusedAt, d.doubted = true, time.Now(), true })
}

// CheckHeadroom implements logstore.Space.
func (d *Dir) CheckHeadroom() error {
	d.mu.Lock()
	doubted := d.doubted
	d.mu.Unlock()
	if doubted && !d.hasBallast.Load() && !d.fits(headroom) {
		return d.refusal()
	}
	return nil
}

// reviewSpace ends a refusal only when there is room to spare, so that it does
// not come back with the next write.
func (d *Dir) reviewSpace(now time.Time) error {
	d.Measure()
	d.mu.Lock()
	refusedAt, wanted, doubted := d.refusedAt, d.wanted, d.doubted
	d.mu.Unlock()
	rested := now.Sub(refusedAt) >= minFullTime

	var err error
	if size := d.ballastSize(); rested && d.free()-size >= d.floor(logstore.ForCoordination) && (!doubted || d.fits(2*size+wanted)) {
		err, doubted = d.restoreBallast(), false
	}
	free := d.free()
	lacks := func(need logstore.Need, lacked bool) bool {
		floor := d.floor(need)
		return free < floor || lacked && (!rested || free-wanted < floor+floor/4)
	}
	d.change(func(c *Condition) {
		if !d.refusedAt.Equal(refusedAt) {
			return
		}
		wasFull := c.Full
		d.doubted = doubted
		c.Exhausted = lacks(logstore.ForCoordination, c.Exhausted)
		if c.Full = doubted || lacks(logstore.ForRecords, c.Full); c.Full != wasFull {
			d.refusedAt, d.wanted = now, 0
		}
	})
	return err
}
