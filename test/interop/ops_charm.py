"""A charm on ops that is both ends of a relation. Its `report` action returns all that it has learnt."""

import json

import ops


class Charm(ops.CharmBase):
    stored = ops.StoredState()

    def __init__(self, framework):
        super().__init__(framework)
        self.stored.set_default(storage=[], deferred=False, password='', departed=[])
        framework.observe(self.on.data_storage_attached, self.on_storage)
        framework.observe(self.on.install, self.on_install)
        framework.observe(self.on.server_relation_joined, self.on_client)
        framework.observe(self.on.db_relation_changed, self.on_server)
        framework.observe(self.on.db_relation_departed, self.on_departed)
        framework.observe(self.on.secret_changed, self.on_secret_changed)
        framework.observe(self.on.secret_remove, self.on_secret_remove)
        framework.observe(self.on.rotate_action, self.on_rotate)
        framework.observe(self.on.report_action, self.on_report)
        framework.observe(self.on.collect_unit_status, self.on_status)
        framework.observe(self.on.collect_app_status, self.on_status)

    def on_storage(self, event):
        self.stored.storage.append([event.storage.full_id, event.storage.location.is_dir()])

    def on_install(self, event):
        if not self.stored.deferred:
            self.stored.deferred = True
            return event.defer()
        self.unit.set_workload_version('1.2')
        self.unit.set_ports(8080, ops.Port('udp', 53))

    def on_client(self, event):
        try:
            secret = self.model.get_secret(label='password')
        except ops.SecretNotFoundError:
            secret = self.app.add_secret({'password': 'first'}, label='password', rotate=ops.SecretRotate.DAILY)
        secret.grant(event.relation)
        event.relation.data[self.app]['secret'] = secret.id
        event.relation.data[self.unit]['motto'] = 'yes: "é"\n010'

    def on_server(self, event):
        if uri := event.relation.data[event.app].get('secret'):
            self.stored.password = self.model.get_secret(id=uri, label='db').get_content()['password']

    def on_departed(self, event):
        self.stored.departed.append(event.departing_unit.name)

    def on_secret_changed(self, event):
        self.stored.password = event.secret.get_content(refresh=True)['password']

    def on_secret_remove(self, event):
        event.secret.remove_revision(event.revision)

    def on_rotate(self, event):
        secret = self.model.get_secret(label='password')
        secret.set_content({'password': event.params['password']})
        event.log('rotated')
        event.set_results({'policy': secret.get_info().rotation.value})

    def on_report(self, event):
        db = self.model.get_relation('db')
        report = {
            'storage': [list(each) for each in self.stored.storage],
            'ports': sorted(f'{each.port}/{each.protocol}' for each in self.unit.opened_ports()),
            'planned': self.app.planned_units(),
            'address': str(self.model.get_binding('db').network.ingress_address),
            'mottos': [db.data[unit]['motto'] for unit in db.units] if db else None,
            'departed': list(self.stored.departed),
            'status': self.app.status.message,
        }
        event.set_results({'report': json.dumps(report)})

    def on_status(self, event):
        event.add_status(ops.ActiveStatus(f'{self.config["greeting"]} {self.stored.password}'.strip()))


ops.main(Charm)
