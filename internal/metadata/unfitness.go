package metadata

import "strings"

// Unfitness is a set of reasons why a replica that works should not be relied
// on. The greater of two is the worse. The values are stored, and so never change.
type Unfitness uint8

// The reasons that a broker can report.
const (
	DiskFull Unfitness = 1 << iota // it takes no writes
	Damaged                        // it cannot read back all that it held
	DiskHung                       // its disk does not answer

	AnyUnfitness = DiskFull | Damaged | DiskHung
)

// String completes "the replica ...".
func (u Unfitness) String() string {
	var reasons []string
	for i, reason := range []string{"is on a full disk", "is damaged", "is on a disk that does not answer"} {
		if u&(1<<i) != 0 {
			reasons = append(reasons, reason)
		}
	}
	if reasons == nil {
		return "is fit again"
	}
	return strings.Join(reasons, " and ")
}

// IsDamaged reports whether a broker has said that its replica is.
func (p *Partition) IsDamaged(id int32) bool { return p.Unfit[id]&Damaged != 0 }

// Bars reports whether a replica is kept out of the ISR for being less fit than
// the leader. One that is no worse may be in it, since nobody could do better.
func (p *Partition) Bars(id int32) bool {
	return p.Unfit[id] > p.Unfit[p.Leader] || p.IsDamaged(id) && !p.IsDamaged(p.Leader)
}
