// Uses Knex as an application does: it migrates, reads the schema back, queries, and rolls the migrations back.
const db = require('knex')({ client: 'pg', connection: process.env.DATABASE_URL })

const show = (label, value) => console.log(label, JSON.stringify(value))

const migrations = {
  tables: {
    up: db => db.schema.createTable('authors', table => {
      table.uuid('id', { primaryKey: true }).defaultTo(db.fn.uuid())
      table.string('name', 40).notNullable().unique().comment('As printed')
      table.enu('mood', ['calm', 'wild'], { useNative: true, enumName: 'mood' }).defaultTo('calm')
      table.timestamps(true, true)
    }).createTable('books', table => {
      table.increments()
      table.uuid('author_id').references('authors.id').onDelete('CASCADE').deferrable('deferred')
      table.text('name').unique()
      table.integer('price').checkPositive()
      table.jsonb('details').index('books_details', 'gin')
    }),
    down: db => db.schema.dropTable('books').dropTable('authors').raw('DROP TYPE mood')
  },
  changes: {
    up: db => db.schema.alterTable('books', table => {
      table.renameColumn('name', 'title')
      table.decimal('price', 8, 2).defaultTo(1).alter()
    }).createMaterializedView('totals', view => view.as(db('books').sum('price'))),
    down: db => db.schema.dropMaterializedView('totals')
  }
}
const migrationSource = {
  getMigrations: async () => Object.keys(migrations), getMigrationName: name => name, getMigration: async name => migrations[name]
}

async function query () {
  const [{ id }] = await db('authors').insert({ name: 'Émile' }).returning('id')
  await db.batchInsert('books', [1, 2, 3].map(n => ({
    author_id: id, title: `Volume ${n}`, price: n * 2.5, details: { print: { year: 1870 + n }, draft: true }
  })))
  await db('books').insert({ title: 'Volume 2', price: 9 }).onConflict('title').merge(['price'])
  const books = () => db('books').orderBy('id')
  show('by path', await books().whereJsonPath('details', '$.print.year', '>', 1871).pluck('title'))
  show('extracted', await books().jsonExtract('details', '$.print.year', 'year'))
  show('changed', await books().jsonSet('details', '{print,year}', '1900', 'set').jsonRemove('details', '{draft}', 'cut').first())
  show('by containment', await books().whereJsonSupersetOf('details', { print: { year: 1871 } }).pluck('title'))
  show('ranked', await books().select('title').rank('place', { column: 'price', order: 'desc' }))
  show('by case', await db('authors').whereILike('name', 'éMILE').count())
  await db.transaction(async tx => show('locked', await tx('books').orderBy('id').forUpdate().skipLocked().first('title')))
  await db.schema.refreshMaterializedView('totals')
  show('totals', await db('totals'))
}

async function main () {
  show('migrated', await db.migrate.latest({ migrationSource }))
  for (const column of Object.entries(await db('books').columnInfo()).sort()) show('column', column)
  await query()
  show('rolled back', await db.migrate.rollback({ migrationSource }))
  show('has books', await db.schema.hasTable('books'))
  await db.destroy()
}

main()
