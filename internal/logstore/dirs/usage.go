package dirs

// Usage is how much of one directory's disk is in use.
type Usage struct {
	Path   string
	Failed bool // nothing else is known then

	LogBytes                 int64
	Measured                 bool // the volume has told its size
	CapacityBytes, FreeBytes int64
}

// Usages covers the metadata directory too. It does no I/O, so a volume's
// figures may be a few seconds old.
func (m *Manager) Usages() []Usage {
	var all []Usage
	for _, d := range m.all {
		u := Usage{Path: d.path, Failed: m.failure(d) != nil}
		if !u.Failed {
			for _, log := range m.contents(d).logs {
				u.LogBytes += log.Size()
			}
			u.CapacityBytes, u.FreeBytes, u.Measured = d.watch.Volume()
		}
		all = append(all, u)
	}
	return all
}
