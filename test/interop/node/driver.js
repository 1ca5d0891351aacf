// Drives kafkajs. driver_test.go describes the protocol.
'use strict'

const { randomUUID } = require('node:crypto')
const { readFileSync } = require('node:fs')
const readline = require('node:readline')
const { CompressionTypes, Kafka, Partitioners, logLevel } = require('kafkajs')
const { Loop } = require('./loop')

const codecs = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP }

const { brokers, authority, mechanism, username, password } = JSON.parse(process.argv[2])
const kafka = new Kafka({
  brokers: brokers.split(','),
  ssl: authority && { ca: [readFileSync(authority)] },
  sasl: mechanism && { mechanism, username, password },
  logLevel: logLevel.WARN,
  logCreator: () => ({ log }) => console.error(JSON.stringify(log)), // standard output is for replies
})
const admin = kafka.admin()
const members = []
let loop

const toRecord = message => ({ offset: Number(message.offset), value: message.value.toString() })

// Resolves with the error of a consumer that has stopped for good.
const failureOf = consumer =>
  new Promise(resolve => consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || resolve(payload.error)))

const operations = {
  async produce({ topic, partition, codec, acks, values }) {
    const producer = kafka.producer({ idempotent: acks === 'all', createPartitioner: Partitioners.DefaultPartitioner })
    await producer.connect()
    try {
      const messages = values.map(value => ({ partition, value }))
      await producer.send({ topic, messages, compression: codecs[codec], acks: acks === 'all' ? -1 : Number(acks) })
    } finally {
      await producer.disconnect()
    }
  },

  // kafkajs reads only as a member of a group, so each read has one of its own.
  async consume({ topic, partition, offset, time, count }) {
    if (time) {
      offset = (await admin.fetchTopicOffsetsByTimestamp(topic, time)).find(p => p.partition === partition).offset
    }
    const others = (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions
      .map(p => p.partitionId)
      .filter(id => id !== partition)
    const consumer = kafka.consumer({ groupId: randomUUID(), maxWaitTimeInMs: 10 })
    consumer.on(consumer.events.GROUP_JOIN, () => {
      consumer.pause([{ topic, partitions: others }])
      consumer.seek({ topic, partition, offset: String(offset) })
    })
    await consumer.subscribe({ topic })
    try {
      return await new Promise((resolve, reject) => {
        const records = []
        const eachMessage = async ({ message }) => {
          if (records.push(toRecord(message)) === count) resolve([...records])
        }
        failureOf(consumer).then(reject)
        consumer.run({ autoCommit: false, eachMessage }).catch(reject)
      })
    } finally {
      await consumer.disconnect()
    }
  },

  async join({ group, topic, sessionMs, heartbeatMs, commitMs }) {
    const consumer = kafka.consumer({
      groupId: group,
      sessionTimeout: sessionMs,
      heartbeatInterval: heartbeatMs,
      maxWaitTimeInMs: heartbeatMs, // it heartbeats only between fetches
      retry: { maxRetryTime: heartbeatMs }, // it looks for a new coordinator only after its last retry
    })
    const member = { consumer, partitions: [], records: {} }
    const fail = error => (member.failure = error)
    const eachMessage = async ({ partition, message }) => {
      member.records[partition] ??= []
      member.records[partition].push(toRecord(message))
    }
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => (member.partitions = payload.memberAssignment[topic] ?? []))
    consumer.on(consumer.events.CRASH, () => (member.partitions = []))
    failureOf(consumer).then(fail)
    await consumer.subscribe({ topic, fromBeginning: true })
    consumer.run({ autoCommitInterval: commitMs, eachMessage }).catch(fail)
    return members.push(member) - 1
  },

  progress(id) {
    const { partitions, records, failure } = members[id]
    if (failure) throw failure
    return { partitions, records }
  },

  leave: id => members[id].consumer.disconnect(),

  openLoop: spec => (loop = new Loop(kafka, spec)).open(),
  transform: label => loop.transform(label),
  commit: () => loop.commit(),
  abort: () => loop.abort(),
  closeLoop: () => loop.close(),

  async describeCluster() {
    const { controller, brokers } = await admin.describeCluster()
    return { controller, brokers: Object.fromEntries(brokers.map(b => [b.nodeId, `${b.host}:${b.port}`])) }
  },

  listTopics: () => admin.listTopics(),

  async createTopic({ name, partitions, replicas }) {
    const topics = [{ topic: name, numPartitions: partitions, replicationFactor: replicas }]
    // kafkajs turns TOPIC_ALREADY_EXISTS, and nothing else, into false.
    if (!(await admin.createTopics({ topics }))) throw new Error(`${name} exists`)
  },

  deleteTopic: name => admin.deleteTopics({ topics: [name] }),
}

async function serve() {
  await admin.connect()
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { op, args } = JSON.parse(line)
    try {
      console.log(JSON.stringify({ result: await operations[op](args) }))
    } catch (error) {
      console.log(JSON.stringify({ error: String(error.stack) }))
    }
  }
  process.exit()
}

serve()
