package replicamanager

import "go.uber.org/zap"

// hasRoomToRepair reports whether a second copy of r fits beside it, with a
// tenth to spare, once the repairs under way have taken what they still need.
func (m *Manager) hasRoomToRepair(r replica) bool {
	home, _ := m.Dirs.Home(r.Name())
	needed := r.Log().Size()
	for _, rep := range m.repairs {
		if rep.home == home {
			needed += max(rep.Current.Log().Size()-rep.copy.Log.Size(), 0)
		}
	}
	needed += needed / 10
	free := m.Dirs.Room(r.Log())
	fits := free > needed
	if !fits && !m.cramped[r.Name()] {
		m.Logger.Warn("the repair of a damaged replica waits for room for a second copy",
			zap.Stringer("partition", r.Name()), zap.String("directory", home), zap.Int64("needed_bytes", needed), zap.Int64("free_bytes", free))
	}
	return fits
}
