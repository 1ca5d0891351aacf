package controller

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/quorum"
)

// upkeep is what the controller does unasked from a level on, such as filling in
// the records that the level brings. It runs after every change, so it must add
// nothing when nothing is due. The first level has none.
var upkeep = map[format.Level]func(*draft){}

// RaiseLevel finalizes an upgrade. When it succeeds, every live broker is at level.
func (c *Controller) RaiseLevel(ctx context.Context, level format.Level) error {
	return c.serve(ctx, func(ctx context.Context, t *tenure) error {
		if im := t.store.Image(); level > im.FormatLevel {
			if err := checkBrokersAreMembers(im, t.quorum.Status().Load().Members); err != nil {
				return err
			}
		}
		if err := t.quorum.RaiseLevel(ctx, level); err != nil {
			return forClient(err)
		}
		if err := t.commit(ctx, func(d *draft) { d.followLevel(level) }); err != nil {
			return kafka.Errorf(kerr.RequestTimedOut, "the level is raised, but not every node has acted on it yet")
		}
		return t.awaitBrokers(ctx)
	})
}

// checkBrokersAreMembers finds a broker of which the quorum can say nothing.
func checkBrokersAreMembers(im *metadata.Image, members []quorum.Member) error {
	for _, b := range im.Brokers() {
		if !slices.ContainsFunc(members, func(m quorum.Member) bool { return m.NodeID == b.ID }) {
			return kafka.Errorf(kerr.InvalidUpdateVersion, "broker %d is registered, but has left the quorum: start it, or unregister it", b.ID)
		}
	}
	return nil
}

// followLevel brings the image up to the quorum's level, which rises first.
func (d *draft) followLevel(level format.Level) {
	if level > d.image.FormatLevel {
		d.addVisibly(metadata.Record{SetFormatLevel: &level})
		d.log(zap.InfoLevel, "the cluster is at a new format level", zap.Int16("format_level", int16(level)))
	}
	for reached := format.First; reached <= d.image.FormatLevel; reached++ {
		if keepUp := upkeep[reached]; keepUp != nil {
			keepUp(d)
		}
	}
}

// checkLevel catches a record that some member might not know, before any stores it.
func (d *draft) checkLevel() error {
	for _, r := range d.records {
		if r.Level() > d.image.FormatLevel {
			return fmt.Errorf("the change needs format level %d, and the cluster is at %d", r.Level(), d.image.FormatLevel)
		}
	}
	return nil
}
