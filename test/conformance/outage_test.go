//go:build conformance

package conformance

import "github.com/twmb/franz-go/pkg/kmsg"

// askWhileAFollowerHangs meets the timeouts of requests that wait for node 2.
func (s *side) askWhileAFollowerHangs(led topic) {
	const timeoutMillis = 50
	ask(s, produceRequest(led, 0, batch("a")))
	write, deletion := produceRequest(led, 0, batch("b")), deleteRecordsRequest(led, 0, 1)
	write.TimeoutMillis, deletion.TimeoutMillis = timeoutMillis, timeoutMillis

	follower := s.processes.Node(2)
	s.must(follower.Pause())
	ask(s, write)
	ask(s, fetchRequest(led, 0, 1))
	ask(s, fetchRequest(led, 0, 2))
	ask(s, listOffsetsRequest(led.name, 0, latestOffset))
	ask(s, deletion)
	s.must(follower.Resume())
	ask(s, produceRequest(led, 0, batch("c")))
}

// askDuringAnOutage reads and writes, at every version, a topic that is below
// its min ISR and one that has no leader.
func (s *side) askDuringAnOutage(short, leaderless topic) {
	for _, t := range []topic{short, leaderless} {
		askAtEach(s, 0, metadataRequest(t.name))
		askAtEach(s, oldestProduce, produceRequest(t, 0, batch("refused")))
		askAtEach(s, 0, fetchRequest(t, 0, 1))
		askAtEach(s, 0, listOffsetsRequest(t.name, 0, latestOffset))
		askAtEach(s, 0, epochEndRequest(t.name, 0, -1, 0))
		askAtEach(s, 0, deleteRecordsRequest(t, 0, 1))
		askAtEach(s, 0, producersRequest(t.name, 0))
	}
	askAtEach(s, 0, &kmsg.DescribeClusterRequest{EndpointType: 1, IncludeFencedBrokers: true})
}

func askAtEach[R kmsg.Response](s *side, oldest int16, r request[R]) {
	served := s.pair.highwater.versions[r.Key()]
	for version := max(oldest, served.oldest); version <= served.newest; version++ {
		askAt(s, version, r)
	}
}
