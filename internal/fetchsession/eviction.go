package fetchsession

import "time"

// makeRoom evicts until a new session fits, and reports whether it does.
func (c *Cache) makeRoom(follower bool, size int, now time.Time) bool {
	if size > c.maxPartitions {
		return false
	}
	for len(c.sessions) >= c.slots || c.partitions+size > c.maxPartitions {
		victim := c.victim(follower, size, now)
		if victim == nil {
			return false
		}
		c.remove(victim)
	}
	return true
}

// victim returns a session that is unused, or else the least valuable of those
// that must yield to the new one. Followers outrank consumers; among equals,
// size counts only after evictionAge, or a full cache would thrash.
func (c *Cache) victim(follower bool, size int, now time.Time) *session {
	var victim *session
	for _, s := range c.sessions {
		if now.Sub(s.used) > evictionAge {
			return s
		}
		yields := follower && !s.follower ||
			follower == s.follower && s.size() < size && now.Sub(s.created) > evictionAge
		if yields && (victim == nil || s.worthLessThan(victim)) {
			victim = s
		}
	}
	return victim
}

func (s *session) worthLessThan(other *session) bool {
	if s.follower != other.follower {
		return other.follower
	}
	return s.size() < other.size()
}
