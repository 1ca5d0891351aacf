package metadata

import "slices"

// Reassigning reports whether p is on its way to other replicas.
func (p *Partition) Reassigning() bool { return len(p.Target) > 0 }

// Adding returns the replicas that a reassignment has brought in, and that
// cancelling it would take away again.
func (p *Partition) Adding() []int32 { return p.replicasOutside(p.Original) }

// Removing returns the replicas that go when a reassignment finishes.
func (p *Partition) Removing() []int32 { return p.replicasOutside(p.Target) }

func (p *Partition) replicasOutside(ids []int32) []int32 {
	if !p.Reassigning() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return slices.Contains(ids, id) })
}
