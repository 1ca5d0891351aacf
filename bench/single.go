package main

import "context"

const (
	bytesPerTurn = 512 * mib // half of a segment
	passesToRead = 4

	bigBatchBytes, bigBatchRecords = 1 * mib, 1024 // 12 bytes under both brokers' message.max.bytes
)

// workload puts a subject under load, checks what arrived, and returns the cost of the load alone.
type workload func(context.Context, subject) (cost, error)

// costs holds one server's figures, a value for each round.
type costs struct{ cpuSeconds, seconds, residentMiB sample }

// comparison is what a workload cost each server. The bare loop's part may be empty.
type comparison struct{ broker, kafka, bare costs }

func (w workload) on(ctx context.Context, h host) (c cost, err error) {
	err = h(ctx, func(ctx context.Context, s subject) error {
		c, err = w(ctx, s)
		return err
	})
	return c, err
}

// turnOn gives the fields of costs, in order.
func (w workload) turnOn(h host) turn {
	return func(ctx context.Context) ([]float64, error) {
		c, err := w.on(ctx, h)
		return []float64{c.cpu.Seconds(), c.elapsed.Seconds(), float64(c.resident) / mib}, err
	}
}

// compare warms Kafka up, and then lets the servers take turns. bare may be nil.
func (w workload) compare(ctx context.Context, p *pair, bare host) (comparison, error) {
	kafka, others := w.turnOn(p.kafka.host()), []turn{w.turnOn(p.ours.host())}
	if bare != nil {
		others = append(others, w.turnOn(bare))
	}
	if err := p.warmUp(ctx, kafka, others...); err != nil {
		return comparison{}, err
	}
	figures, err := p.takeTurns(ctx, append([]turn{kafka}, others...)...)
	if err != nil {
		return comparison{}, err
	}
	var all [3]costs
	for i, f := range figures {
		all[i] = costs{f[0], f[1], f[2]}
	}
	return comparison{kafka: all[0], broker: all[1], bare: all[2]}, nil
}

// line derives a figure from each server's costs.
func (c comparison) line(figure, unit string, derive func(costs) sample) line {
	return line{figure: figure, unit: unit, broker: derive(c.broker), kafka: derive(c.kafka), bare: derive(c.bare)}
}

// perByte returns the lines of CPU and of throughput for a workload that moves that many bytes.
func (c comparison) perByte(what string, bytes float64) (cpu, throughput line) {
	cpu = c.line("CPU per GiB "+what, "s", func(of costs) sample { return of.cpuSeconds.times(gib / bytes) })
	return cpu, c.line("throughput", "MiB/s", func(of costs) sample { return of.seconds.into(bytes / mib) })
}

func (s sample) times(factor float64) (products sample) {
	for _, value := range s {
		products = append(products, value*factor)
	}
	return products
}

// into divides amount by each value.
func (s sample) into(amount float64) (rates sample) {
	for _, value := range s {
		rates = append(rates, amount/value)
	}
	return rates
}

// producing sends a batch that many times, and reads all back.
func producing(batch []byte, count int) workload {
	return func(ctx context.Context, s subject) (cost, error) {
		l, hangUp, err := s.dialLoad(ctx, batch)
		if err != nil {
			return cost{}, err
		}
		defer hangUp()
		c, err := s.spend(func() error { return l.produce(count * len(batch)) })
		if err != nil {
			return c, err
		}
		return c, l.fetchAll()
	}
}

// fetching fills the partition, and reads it several times from the page cache.
func fetching(ctx context.Context, s subject) (cost, error) {
	l, hangUp, err := s.dialLoad(ctx, newBatch())
	if err != nil {
		return cost{}, err
	}
	defer hangUp()
	if err := l.produce(bytesPerTurn); err != nil {
		return cost{}, err
	}
	return s.spend(func() error {
		for range passesToRead {
			if err := l.fetchAll(); err != nil {
				return err
			}
		}
		return nil
	})
}

func produceRow(ctx context.Context, p *pair) ([]line, error) {
	c, err := producing(newBatch(), bytesPerTurn/batchBytes).compare(ctx, p, bareHost)
	cpu, throughput := c.perByte("produced in 16 KiB batches", bytesPerTurn)
	cpu.ofKafka, cpu.ofBare, cpu.kernelBound = atMost(0.5), atMost(1.25), true
	memory := c.line("resident memory under this load", "MiB", func(of costs) sample { return of.residentMiB })
	memory.ofKafka = atMost(0.1)
	return []line{cpu, throughput, memory}, err
}

func bigProduceRow(ctx context.Context, p *pair) ([]line, error) {
	c, err := producing(newBatchOf(bigBatchBytes, bigBatchRecords), bytesPerTurn/bigBatchBytes).compare(ctx, p, bareHost)
	cpu, throughput := c.perByte("produced in 1 MiB batches", bytesPerTurn)
	cpu.ofKafka, cpu.ofBare, cpu.kernelBound = atMost(0.7), atMost(1.2), true
	return []line{cpu, throughput}, err
}

func fetchRow(ctx context.Context, p *pair) ([]line, error) {
	c, err := workload(fetching).compare(ctx, p, bareHost)
	cpu, throughput := c.perByte("consumed in 1 MiB fetches", passesToRead*bytesPerTurn)
	cpu.ofKafka, cpu.ofBare, cpu.kernelBound = atMost(0.7), atMost(1.2), true
	return []line{cpu, throughput}, err
}
