package main

const (
	mib = 1 << 20
	gib = 1 << 30
)

// cpuPerGiB returns the seconds that the server spends during work, scaled.
func cpuPerGiB(s *server, bytes float64, work func() error) (float64, error) {
	before, err := s.CPUTime()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := s.CPUTime()
	return (after - before).Seconds() * gib / bytes, err
}
