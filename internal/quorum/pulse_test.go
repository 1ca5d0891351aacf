package quorum

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"
)

// slowStore takes its time over each save.
type slowStore struct {
	Storage
	delay atomic.Int64
}

func (s *slowStore) Save(update Update) error {
	time.Sleep(time.Duration(s.delay.Load()))
	return s.Storage.Save(update)
}

// formOnSlowStores forms three voters, and then slows their disks by delays.
func formOnSlowStores(c *cluster, delays ...time.Duration) (nodes []*node) {
	for id := range int32(3) {
		n := c.node(id + 1)
		n.store = &slowStore{Storage: n.store}
		nodes = append(nodes, n.start())
	}
	c.awaitWhole(3, nodes...)
	time.Sleep(electionTimeout)
	for i, delay := range delays {
		nodes[i].store.(*slowStore).delay.Store(int64(delay))
	}
	return nodes
}

func TestSlowSyncsCauseNoElection(t *testing.T) {
	const slow = 3 * electionTimeout
	for name, delays := range map[string][]time.Duration{"the leader's": {slow}, "the followers'": {0, slow, slow}, "all": {slow, slow, slow}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes := formOnSlowStores(c, delays...)
				term := nodes[0].Status().Load().Term
				nodes[0].write("a", "b")
				time.Sleep(2 * slow)
				for _, n := range nodes {
					if s := n.Status().Load(); s.Term != term || s.Leader != 1 {
						c.Errorf("%s has %+v", n.name(), s)
					}
				}
			})
		})
	}
}

func TestALeaderWhoseDiskHangsIsReplaced(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := formOnSlowStores(c, time.Minute)
		outcome := nodes[0].offer("stuck")
		c.within(maxPulseTicks*tick+3*electionTimeout, "the election", func() { c.leader(nodes[1:]...).write("a") })
		nodes[0].store.(*slowStore).delay.Store(0)
		if err := <-outcome; !errors.Is(err, ErrOutcomeUnknown) {
			c.Errorf("the stuck proposal got %v", err)
		}
	})
}

func TestSurvivorsOnSlowDisksElectInOneTerm(t *testing.T) {
	for _, sync := range []time.Duration{0, 5 * time.Millisecond, 40 * time.Millisecond, 150 * time.Millisecond} {
		simulate(t, 3, func(c *cluster) {
			nodes := formOnSlowStores(c, 0, sync, sync)
			term := nodes[0].Status().Load().Term
			nodes[0].kill()
			c.within(5*sync+2*campaignStagger, "the election", func() {
				if got := c.leader(nodes[1:]...).Status().Load().Term; got != term+1 {
					c.Errorf("with syncs of %v, the term went from %d to %d", sync, term, got)
				}
			})
		})
	}
}
