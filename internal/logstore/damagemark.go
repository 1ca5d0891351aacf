package logstore

// An empty file beside a segment says that damage was found in it. Open checks
// such a segment in full, so what is lost is always worked out from the bytes
// that are there, and a restored file clears it.
const damagedSuffix = ".damaged"

func (s *segment) markPath() string { return s.log.pathAt(s.base, damagedSuffix) }

func (s *segment) unmarkDamaged() error {
	if s.holes.Load() == nil {
		return nil
	}
	return ignoreMissing(s.log.env.FS.Remove(s.markPath()))
}
