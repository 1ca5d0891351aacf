package replicamanager

import "highwater/internal/traffic"

// Traffic returns the running totals of each topic that clients have used here.
func (m *Manager) Traffic() map[string]traffic.Flow {
	m.hosted.mu.RLock()
	defer m.hosted.mu.RUnlock()
	totals := map[string]traffic.Flow{}
	for name, t := range m.hosted.topics {
		total := traffic.Flow{
			RecordsIn: float64(t.messagesIn.Load()), BytesIn: float64(t.bytesIn.Load()), BytesOut: float64(t.bytesOut.Load()),
		}
		if total != (traffic.Flow{}) {
			totals[name] = total
		}
	}
	return totals
}
