package rebalance

// Summary is a plan in the form in which programs read it.
type Summary struct {
	Moves   []MoveSummary   `json:"moves"`
	Brokers []BrokerSummary `json:"brokers"`
}

// MoveSummary is one partition whose replicas change.
type MoveSummary struct {
	Topic       string  `json:"topic"`
	Partition   int32   `json:"partition"`
	From        []int32 `json:"from"`
	To          []int32 `json:"to"`
	BytesToCopy int64   `json:"bytes_to_copy"`
}

// BrokerSummary is a plan's effect on one broker.
type BrokerSummary struct {
	ID     int32  `json:"id"`
	Rack   string `json:"rack"`
	Down   bool   `json:"down"`
	Before Load   `json:"before"`
	After  Load   `json:"after"`
}

func summarize(s survey, plan Plan, w work) Summary {
	summary := Summary{Moves: []MoveSummary{}}
	for _, m := range w.all() {
		summary.Moves = append(summary.Moves, MoveSummary{m.Name.Topic, m.Name.Partition, m.From, m.To, bytesToCopy(m)})
	}
	for i, b := range s.Brokers {
		summary.Brokers = append(summary.Brokers, BrokerSummary{b.ID, b.Rack, b.Down, plan.Before[i], plan.After[i]})
	}
	return summary
}
