// Uses TypeORM as an application does: it synchronises entities, changes them, reads the schema back, and queries.
const { ArrayContains, DataSource, EntitySchema, ILike, JsonContains } = require('typeorm')

const show = (label, value) => console.log(label, JSON.stringify(value))

const entities = (moods, more) => [
  new EntitySchema({
    name: 'author',
    columns: {
      id: { type: 'uuid', primary: true, generated: 'uuid' },
      name: { type: 'varchar', length: 40, unique: true, comment: 'As printed' },
      mood: { type: 'enum', enum: moods, default: 'calm' },
      joined: { type: 'timestamptz', createDate: true },
      ...more
    },
    relations: { books: { type: 'one-to-many', target: 'book', inverseSide: 'author', cascade: true } }
  }),
  new EntitySchema({
    name: 'book',
    columns: {
      id: { type: 'int', primary: true, generated: true },
      title: { type: 'text' },
      price: { type: 'numeric', precision: 8, scale: 2, default: 0 },
      tags: { type: 'text', array: true, default: '{}' },
      details: { type: 'jsonb', nullable: true },
      labels: { type: 'hstore', hstoreType: 'object', nullable: true },
      loan: { type: 'daterange', nullable: true }
    },
    relations: { author: { type: 'many-to-one', target: 'author', onDelete: 'CASCADE' } },
    indices: [{ columns: ['title'], unique: true }],
    checks: [{ expression: 'price >= 0' }],
    exclusions: [{ expression: 'USING gist (loan WITH &&)' }]
  })
]

async function synchronise (entities) {
  const db = await new DataSource({ type: 'postgres', url: process.env.DATABASE_URL, entities }).initialize()
  const pending = async () => (await db.driver.createSchemaBuilder().log()).upQueries.map(step => step.query)
  for (const step of await pending()) console.log(step)
  await db.synchronize()
  show('still pending', await pending())
  return db
}

async function query (db) {
  const [authors, books] = [db.getRepository('author'), db.getRepository('book')]
  const author = await authors.save({
    name: 'Émile',
    mood: 'grim',
    books: [1, 2, 3].map(n => ({ title: `Volume ${n}`, tags: [`v${n}`], details: { year: 1870 + n }, labels: { shelf: `${n}` } }))
  })
  await books.upsert({ title: 'Volume 2', price: 9 }, ['title'])
  show('by tag', await books.findBy({ tags: ArrayContains(['v2']) }))
  show('by containment', await books.countBy({ details: JsonContains({ year: 1873 }) }))
  const [found, total] = await authors.findAndCount({ where: { name: ILike('éMILE') }, relations: { books: true }, take: 1 })
  show('nested', [total, found[0].id === author.id, found[0].books.length])
  await books.update({ title: 'Volume 1' }, { loan: '[2024-01-01,2024-02-01)' })
  show('refused', await books.update({ title: 'Volume 3' }, { loan: '[2024-01-20,)' }).catch(error => error.code))
  await db.transaction('SERIALIZABLE', manager => manager.delete('author', author.id))
  show('left', await books.count())
}

async function main () {
  await (await synchronise(entities(['calm', 'wild']))).destroy()
  const db = await synchronise(entities(['calm', 'wild', 'grim'], { email: { type: 'citext', nullable: true } }))
  await query(db)
  await db.dropDatabase()
  await db.destroy()
}

main()
