package assignor

import "highwater/internal/kafka"

// Range cuts each topic into consecutive runs, one for each subscriber. Topics
// with the same subscribers and the same number of partitions are cut alike,
// so that a member can join them. A static member keeps its runs when it
// returns under a new member id.
func Range(members []Member, partitions map[kafka.UUID]int32) []Assignment {
	assignments := make([]Assignment, len(members))
	subscribers := make(map[kafka.UUID][]int)
	for _, i := range ranked(members) {
		assignments[i] = Assignment{}
		for _, topic := range members[i].Topics {
			// Subscribers beyond the number of partitions get none.
			if sharers := subscribers[topic]; len(sharers) < int(partitions[topic]) {
				subscribers[topic] = append(sharers, i)
			}
		}
	}
	for topic, sharers := range subscribers {
		count := int(partitions[topic])
		next := int32(0)
		for rank, i := range sharers {
			length := count / len(sharers)
			if rank < count%len(sharers) {
				length++
			}
			run := make([]int32, length)
			for k := range run {
				run[k] = next
				next++
			}
			assignments[i][topic] = run
		}
	}
	return assignments
}
