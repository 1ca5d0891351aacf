package api

// byTopic lays out a reply in which each topic that has partitions comes once,
// however the request named them.
type byTopic[Partition any] struct {
	topics     []string // in the order of their first mention
	partitions map[string][]Partition
}

func (b *byTopic[Partition]) add(topic string, p Partition) {
	if b.partitions == nil {
		b.partitions = make(map[string][]Partition)
	}
	if b.partitions[topic] == nil {
		b.topics = append(b.topics, topic)
	}
	b.partitions[topic] = append(b.partitions[topic], p)
}
