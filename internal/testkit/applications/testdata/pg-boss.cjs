// Uses pg-boss as an application does: it migrates, sends jobs under each policy, works them, and supervises.
const { PgBoss } = require('pg-boss')

async function workJobs (boss) {
  const total = 300
  let sum = 0
  await boss.createQueue('add', { partition: true })
  await boss.insert('add', Array.from({ length: total }, (_, i) => ({ data: { n: i + 1 } })))
  await new Promise(resolve => {
    let left = total
    boss.work('add', { batchSize: 100, pollingIntervalSeconds: 0.5 }, async jobs => {
      for (const job of jobs) sum += job.data.n
      if ((left -= jobs.length) === 0) resolve()
    })
  })
  await boss.offWork('add', { wait: true })
  console.log('sum', sum, 'completed', (await boss.findJobs('add')).filter(job => job.state === 'completed').length)
}

async function failJobs (boss) {
  await boss.createQueue('dead')
  await boss.createQueue('mail', { retryLimit: 1, deadLetter: 'dead' })
  const id = await boss.send('mail', { to: 'a' })
  for (const attempt of [1, 2]) {
    await boss.fetch('mail')
    await boss.fail('mail', id, { attempt })
    const [job] = await boss.findJobs('mail', { id })
    console.log(job.state, job.retryCount, job.output)
  }
  console.log('dead letters', (await boss.fetch('dead')).map(job => job.data))
}

async function applyPolicies (boss) {
  for (const policy of ['short', 'singleton', 'stately', 'exclusive']) {
    await boss.createQueue(policy, { policy })
    const sent = [await boss.send(policy, {}), await boss.send(policy, {})]
    const fetched = [await boss.fetch(policy), await boss.fetch(policy)]
    console.log(policy, sent.map(Boolean), fetched.map(jobs => jobs.length))
  }
}

async function main () {
  const boss = new PgBoss(process.env.DATABASE_URL)
  boss.on('error', error => { console.error(error); process.exit(1) })
  await boss.start()
  console.log('schema', await boss.schemaVersion())
  await workJobs(boss)
  await failJobs(boss)
  await applyPolicies(boss)
  await boss.subscribe('signed-up', 'mail')
  await boss.publish('signed-up', { to: 'b' })
  console.log('published', (await boss.findJobs('mail', { data: { to: 'b' } })).length)
  await boss.schedule('mail', '0 3 1 1 *', { to: 'c' })
  console.log('schedules', (await boss.getSchedules()).map(schedule => schedule.cron))
  await boss.supervise()
  await boss.deleteQueue('add')
  console.log('queues', (await boss.getQueues()).map(queue => queue.name).sort().join())
  await boss.stop()
}

main()
