// Uses graphile-worker as an application does: it migrates, adds jobs from JavaScript and from SQL, and works them.
const { Logger, makeWorkerUtils, run, runOnce } = require('graphile-worker')

const logger = new Logger(() => (level, message) => {
  if (level === 'error' && !message.includes('on purpose')) { console.error(message); process.exit(1) }
})
const options = { connectionString: process.env.DATABASE_URL, logger, noHandleSignals: true }

// The poll interval is longer than the test, so only a notification can start these jobs.
async function workJobs (query) {
  const total = 300
  const { promise: done, resolve } = Promise.withResolvers()
  let sum = 0
  let left = total
  const add = ({ n }) => { sum += n; if (--left === 0) resolve() }
  const runner = await run({ ...options, concurrency: 4, pollInterval: 3600_000, taskList: { add } })
  await new Promise(resolve => runner.events.once('pool:listen:success', resolve))
  await query(`SELECT count(graphile_worker.add_job('add', json_build_object('n', n))) FROM generate_series(1, ${total}) n`)
  await done
  await runner.stop()
  console.log('sum', sum)
}

async function main () {
  const utils = await makeWorkerUtils(options)
  const query = async text => (await utils.withPgClient(client => client.query(text))).rows
  await utils.migrate()
  console.log(await query('SELECT count(*) AS migrations FROM graphile_worker.migrations'))
  await workJobs(query)

  await utils.addJobs([1, 2, 3].map(n => ({ identifier: 'note', payload: { n }, priority: -n })))
  await utils.addJob('note', [{ n: 4 }], { jobKey: 'batch', queueName: 'serial' })
  await utils.addJob('note', [{ n: 5 }], { jobKey: 'batch', queueName: 'serial' })
  const { id } = await utils.addJob('fail', {}, { maxAttempts: 3, flags: ['slow'] })
  await runOnce(options, { note: payload => console.log('note', payload), fail: () => { throw new Error('on purpose') } })
  console.log(await query('SELECT task_identifier, attempts, last_error, flags FROM graphile_worker.jobs'))
  console.log('rescheduled', (await utils.rescheduleJobs([id], { priority: 5 })).map(job => job.priority))
  console.log('failed', (await utils.permanentlyFailJobs([id], 'given up')).map(job => job.attempts))
  await utils.cleanup({ tasks: ['DELETE_PERMAFAILED_JOBS', 'GC_TASK_IDENTIFIERS', 'GC_JOB_QUEUES'] })
  console.log(await query('SELECT count(*) AS jobs FROM graphile_worker.jobs'))
  await utils.release()
}

main()
