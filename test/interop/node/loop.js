// Consumes, transforms and produces in kafkajs's transactions. loop_test.go describes the steps.
'use strict'

const { setTimeout: sleep } = require('node:timers/promises')
const { Partitioners } = require('kafkajs')

// Queues what one generation of a group reads, from the committed offsets on.
class Feed {
  messages = []

  async start(kafka, { name, input, sessionMs, heartbeatMs }) {
    const consumer = (this.consumer = kafka.consumer({
      groupId: name,
      sessionTimeout: sessionMs,
      heartbeatInterval: heartbeatMs,
      maxWaitTimeInMs: 100, // disconnecting waits for the last fetch
      retry: { maxRetryTime: heartbeatMs, restartOnFailure: async () => false },
    }))
    const fail = error => (this.failure = error)
    let joins = 0
    consumer.on(consumer.events.GROUP_JOIN, () => ++joins > 1 && fail(new Error('the group has rebalanced')))
    consumer.on(consumer.events.CRASH, ({ payload }) => fail(payload.error))
    await consumer.subscribe({ topic: input, fromBeginning: true })
    const eachMessage = async ({ partition, message }) => this.messages.push({ partition, ...message })
    await consumer.run({ autoCommit: false, eachMessage })
  }

  take(count) {
    if (this.failure) throw this.failure
    return this.messages.splice(0, count)
  }
}

class Loop {
  constructor(kafka, spec) {
    this.kafka = kafka
    this.spec = spec
    this.producer = kafka.producer({
      transactionalId: spec.name,
      maxInFlightRequests: 1,
      createPartitioner: Partitioners.DefaultPartitioner,
      retry: { retries: 5, maxRetryTime: spec.heartbeatMs }, // it would ask a dead coordinator for ever
    })
  }

  // kafkajs fences its predecessor only when it begins its first transaction.
  async open() {
    try {
      await this.producer.connect()
      this.transaction = await this.producer.transaction()
      await this.rewind()
    } catch (error) {
      await this.close()
      throw error
    }
  }

  async rewind() {
    await this.feed?.consumer.disconnect()
    this.feed = new Feed()
    await this.feed.start(this.kafka, this.spec)
  }

  async transform(label) {
    const { name, input, output, batch, heartbeatMs } = this.spec
    const taken = this.feed.take(batch)
    if (taken.length === 0) return sleep(heartbeatMs, 0)

    if (!this.transaction.isActive()) this.transaction = await this.producer.transaction()
    const messages = taken.map(({ partition, value }) => ({ partition, value: `${String(value).toUpperCase()} ${label}` }))
    await this.transaction.send({ topic: output, messages })
    const ends = new Map(taken.map(({ partition, offset }) => [partition, String(Number(offset) + 1)]))
    const partitions = [...ends].map(([partition, offset]) => ({ partition, offset }))
    await this.transaction.sendOffsets({ consumerGroupId: name, topics: [{ topic: input, partitions }] })
    return taken.length
  }

  commit() {
    return this.transaction.commit()
  }

  async abort() {
    await this.transaction.abort()
    await this.rewind()
  }

  async close() {
    await Promise.all([this.feed?.consumer.disconnect(), this.producer.disconnect()])
  }
}

module.exports = { Loop }
